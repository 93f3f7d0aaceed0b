<?php

// One case on a database: CONTENDER CASE DSN USER PASSWORD CONNECTIONS SECONDS. Prints its figure.

declare(strict_types=1);

const TASKS = 64;

function lookUp(PDO|Swoole\Database\PDOProxy $db): void
{
    $statement = $db->prepare('select v from bench where id = ?');
    $statement->execute([mt_rand(1, 10_000)]);
    $statement->fetch() ?: throw new LogicException('No row');
}

/** Returns how long it took. */
function inTasks(string $contender, int $count, Closure $body): float
{
    $start = hrtime(true);
    match ($contender) {
        'ours' => Async\awaitAll(...array_map(fn (): Async\Task => Async\spawn($body), range(1, $count))),
        'swoole' => Swoole\Coroutine\batch(array_fill(0, $count, $body)),
        'stock' => array_map($body, range(1, $count)),
    };
    return (hrtime(true) - $start) / 1e9;
}

/** A function that runs its argument with a connection. */
function lender(string $contender, string $case, string $dsn, string $user, string $password, int $size): Closure
{
    $options = [PDO::ATTR_EMULATE_PREPARES => str_contains($case, 'emulated')];
    if ($contender === 'swoole') {
        [$driver, $settings] = explode(':', $dsn, 2);
        parse_str(strtr($settings, ';', '&'), $at);
        $config = (new Swoole\Database\PDOConfig())->withDriver($driver)->withHost($at['host'])->withPort((int) $at['port'])->withDbname($at['dbname']);
        $pool = new Swoole\Database\PDOPool($config->withUsername($user)->withPassword($password)->withOptions($options), $size);
        return function (Closure $body) use ($pool): void {
            $body($db = $pool->get());
            $pool->put($db);
        };
    }
    if ($case === 'leased' || $case === 'waiting') {
        return Async\Pool::pdo($dsn, $user, $password, $options, $size)->with(...);
    }
    if ($contender === 'ours') {
        $options += [PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_POOL_MAX => $size, PDO::ATTR_POOL_STMT_CACHE_SIZE => $case === 'uncached' ? 0 : 16];
        $options[PDO::ATTR_POOL_PIPELINE] = str_contains($case, 'pipelined') ? 8 : 0;
    }
    $db = new PDO($dsn, $user, $password, $options);
    return fn (Closure $body): mixed => $body($db);
}

function measure(string $contender, string $case, string $dsn, string $user, string $password, string $size, string $duration): void
{
    $with = lender($contender, $case, $dsn, $user, $password, $case === 'sleeps' ? 10 : (int) $size);
    if ($case === 'sleeps') {
        $sleep = fn (): mixed => $with(fn (object $db): array => $db->query('select pg_sleep(0.05)')->fetchAll());
        inTasks($contender, 10, $sleep);
        echo inTasks($contender, $contender === 'stock' ? 10 : 100, $sleep);
        return;
    }
    [$tasks, $lookUp, $count, $waits] = [$case === 'serial' ? 1 : TASKS, lookUp(...), 0, []];
    inTasks($contender, $tasks, fn (): mixed => $with($lookUp));
    $end = microtime(true) + (float) $duration;
    $seconds = inTasks($contender, $tasks, function () use ($with, $lookUp, $end, $case, &$count, &$waits): void {
        for (; ($asked = microtime(true)) < $end || $count === 0; $count++) {
            $with($case !== 'waiting' ? $lookUp : function (object $db) use ($asked, &$waits): void {
                $waits[] = microtime(true) - $asked;
                lookUp($db);
            });
        }
    });
    sort($waits);
    echo $waits ? $waits[(int) (count($waits) * 0.99)] * 1000 : $count / $seconds;
}

$argv[1] === 'swoole' ? Swoole\Coroutine\run(measure(...), ...array_slice($argv, 1)) : measure(...array_slice($argv, 1));
