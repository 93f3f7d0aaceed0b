<?php

// Runs each case for this extension and its baselines in turn, and prints medians and ratios. See docs/performance.md.
// Arguments name the groups to run: instructions, memory, queries, latency, clickhouse. SWOOLE_SO adds Swoole.

declare(strict_types=1);

require __DIR__ . '/../php-tests/support/init.php';

const ROUNDS = 5;

/**
 * @param list<string|int|float> $arguments
 * @param list<string> $prefix
 */
function launch(string $contender, string $script, array $arguments, array $prefix = []): string
{
    $environment = ['PHP_INI_SCAN_DIR' => setting($contender === 'ours' ? 'PHP_INI_SCAN_DIR' : 'STOCK_INI_SCAN_DIR')] + getenv();
    $options = $contender === 'swoole' ? ['-d', 'extension=' . setting('SWOOLE_SO')] : [];
    $command = [...$prefix, PHP_BINARY, '-d', 'memory_limit=-1', ...$options, __DIR__ . "/$script.php", $contender, ...$arguments];
    return output(array_map(strval(...), $command), $environment);
}

/**
 * @param list<string> $command
 * @param array<string, string>|null $environment
 */
function output(array $command, ?array $environment = null): string
{
    [$code, $output] = run($command, $environment);
    same(0, $code, $output);
    return $output;
}

function number(string $pattern, string $text): float
{
    return preg_match($pattern, $text, $match) ? (float) $match[1] : throw new RuntimeException($text);
}

function instructions(string $contender, string $case, int $count, int $size = 0): float
{
    $callgrind = ['valgrind', '--tool=callgrind', '--callgrind-out-file=/dev/null'];
    return number('/Collected : (\d+)/', launch($contender, 'small', [$case, $count, $size], $callgrind));
}

/** The difference between two loop sizes leaves start-up and warm-up out. */
function perStep(string $contender, string $case, int $size = 0): float
{
    return (instructions($contender, $case, 30_000, $size) - instructions($contender, $case, 10_000, $size)) / 20_000;
}

/**
 * Alternates between the measurements, and prints each one's median with the first one's ratio to it.
 *
 * @param array<string, Closure(): float> $measurements
 */
function compare(string $title, array $measurements, int $rounds = ROUNDS): void
{
    $measurements = array_filter($measurements, fn (string $name): bool => $name !== 'swoole' || getenv('SWOOLE_SO'), ARRAY_FILTER_USE_KEY);
    $samples = [];
    for ($round = 0; $round < $rounds; $round++) {
        foreach ($measurements as $name => $measure) {
            $samples[$name][] = $measure();
        }
    }
    echo "$title\n";
    foreach ($samples as $name => $values) {
        sort($values);
        $median = $values[intdiv($rounds, 2)];
        $first ??= $median;
        printf("  %-34s %14s  x%.3f\n", $name, number_format($median, $median < 100 ? 3 : 0), $first / $median);
    }
}

/**
 * @param list<string> $names
 * @return array<string, Closure(): float>
 */
function each(array $names, Closure $measure): array
{
    return array_combine($names, array_map(fn (string $name): Closure => fn (): float => $measure($name), $names));
}

function countInstructions(): void
{
    $cases = ['acquire' => ['ours', 'fibers', 'swoole'], 'with' => ['ours', 'fibers'], 'contend' => ['ours', 'fibers', 'swoole'], 'spawn' => ['ours', 'fibers', 'swoole']];
    foreach ($cases as $case => $contenders) {
        compare("Instructions: $case", each($contenders, fn (string $name): float => perStep($name, $case, 1000)), 1);
    }
    foreach (['contend', 'cancel', 'timer'] as $case) {
        compare("Instructions: $case, by waiters", each(['10000', '100'], fn (string $size): float => perStep('ours', $case, (int) $size)), 1);
    }
    foreach (['nothing' => 0, 'unused' => 5_000] as $case => $count) {
        compare("Instructions: a whole script without tasks ($case)", each(['ours', 'stock'], fn (string $name): float => instructions($name, $case, $count)), 1);
    }
}

function measureMemory(): void
{
    compare('KiB resident per parked task', each(['ours', 'fibers', 'swoole'], fn (string $name): float => (float) launch($name, 'small', ['park', 10_000])), 1);
}

/** The server's own load generator, on the same statement with the same number of connections. */
function nativeClient(Database $db): float
{
    if ($db->driver === 'pgsql') {
        file_put_contents($script = scratch() . '/select.sql', "\\set id random(1, 10000)\nselect v from bench where id = :id;\n");
        $pgbench = max(glob('/usr/lib/postgresql/*/bin/pgbench') ?: ['pgbench']);
        $target = strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password";
        return number('/tps = ([\d.]+)/', output([$pgbench, '-n', '-M', 'prepared', '-c', '8', '-T', '2', '-f', $script, $target]));
    }
    $login = ['-h', '127.0.0.1', '-P', (string) $db->port(), '-u', $db->user, "-p$db->password", '--create-schema=app'];
    $load = ['--concurrency=8', '--number-of-queries=16000', '--query=select v from bench where id = 5000'];
    return 16_000 / number('/Average number of seconds to run all queries: ([\d.]+)/', output(['mariadb-slap', '--no-defaults', ...$login, ...$load]));
}

function measureQueries(float $latency): void
{
    Database::servers(function (Database $db) use ($latency): void {
        $db->table('bench');
        $db->admin()->exec('insert into bench (v) ' . $db->series(10_000));
        [$proxy, $proxied] = $db->proxied($latency);
        $db = $latency > 0 ? $proxied : $db;
        $rate = fn (string $contender, string $case, int $size = 8): Closure
            => fn (): float => (float) launch($contender, 'queries', [$case, $db->dsn, $db->user, $db->password, $size]);
        compare(sprintf('Queries a second: %s, 64 tasks, 8 connections, %d ms added', $db->driver, $latency * 1000), [
            'pooled PDO with cache' => $rate('ours', 'cached'),
            'pooled PDO without cache' => $rate('ours', 'uncached'),
            'Pool::pdo()->with()' => $rate('ours', 'leased'),
            'swoole' => $rate('swoole', 'uncached'),
            $db->pick('pgbench', 'mariadb-slap') => fn (): float => nativeClient($db),
            'stock PDO, one connection' => $rate('stock', 'serial'),
        ]);
        if ($latency > 0) {
            [, $db] = Database::named($db->driver)->proxied(0.002);
            $slow = fn (string $size): float => (float) launch('ours', 'queries', ['cached', $db->dsn, $db->user, $db->password, $size]);
            compare("Queries a second: $db->driver, 2 ms added, by connections", each(['10', '1'], $slow), 1);
            return;
        }
        compare("Queries a second: $db->driver, one task in a tight loop", ['pooled PDO with cache' => $rate('ours', 'serial'), 'stock PDO' => $rate('stock', 'serial')]);
        compare("Milliseconds of waiting, 99th percentile: $db->driver", ['Pool::pdo()' => $rate('ours', 'waiting'), 'swoole' => $rate('swoole', 'waiting')], 1);
        $pool = $proxied->pool(1);
        $use = fn (): array => $pool->with(fn (PDO $pdo): array => [$pdo->exec('commit'), Async\suspend()]);
        $use();
        $trips = fn (int $tasks): float => $proxy->tripsOf(fn (): array => concurrently($tasks, $use)) / $tasks - 1;
        compare("Round trips that with() adds to a use: $db->driver", ['from idle' => fn (): float => $trips(1), 'with waiters' => fn (): float => $trips(100)], 1);
        if ($db->driver === 'pgsql') {
            compare('Seconds for 100 x 50 ms on 10 warm connections', ['ours' => $rate('ours', 'sleeps'), 'ten in series' => $rate('stock', 'sleeps'), 'swoole' => $rate('swoole', 'sleeps')]);
        }
    });
}

function measureClickhouse(): void
{
    compare('Rows a second from ClickHouse', each(['ours', 'curl'], fn (string $name): float => (float) launch($name, 'clickhouse', [])));
}

foreach (array_slice($argv, 1) ?: ['instructions', 'memory', 'queries', 'latency', 'clickhouse'] as $group) {
    match ($group) {
        'instructions' => countInstructions(),
        'memory' => measureMemory(),
        'queries' => measureQueries(0.0),
        'latency' => measureQueries(0.001),
        'clickhouse' => measureClickhouse(),
    };
}
