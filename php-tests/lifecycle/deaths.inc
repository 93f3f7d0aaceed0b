<?php

use Async\Pool;

use function Async\await;
use function Async\delay;
use function Async\spawn;

/** The ways in which a script can die. */
function dieOf(string $cause)
{
    switch ($cause) {
        case 'exit':
            exit(7);
        case 'exception':
        case 'handled':
            throw new DomainException('the end');
        case 'fatal':
            return eval('function dieOf() {}');
        case 'memory':
            for ($all = [];; $all[] = str_repeat('x', 3000)) {
                continue;
            }
            // no break
        case 'time':
            for (set_time_limit(1);;) {
                continue;
            }
    }
}

/** Each of these calls its argument from somewhere inside the extension. */
function places()
{
    $make = fn () => new stdClass();
    $twice = fn (Pool $pool) => [$pool->with(fn () => 1), $pool->with(fn () => 1)];
    $database = Database::named('pgsql');
    return [
        'task' => fn ($die) => $die(),
        'factory' => fn ($die) => $twice(new Pool($die, 1)),
        'reset' => fn ($die) => $twice(new Pool($make, 1, reset: $die)),
        'ping' => fn ($die) => $twice(new Pool($make, 1, ping: $die)),
        'close' => fn ($die) => ($pool = new Pool($make, 1, close: $die))->discard($pool->acquire()),
        'init' => fn ($die) => $database->pooled(1, [PDO::ATTR_POOL_INIT => $die])->query('select 1'),
        'credentials' => fn ($die) => $database->pooled(1, [PDO::ATTR_POOL_CREDENTIALS => $die])->query('select 1'),
        'row' => fn ($die) => $database->pooled()->query('select 1')->fetchAll(PDO::FETCH_FUNC, $die),
        'sql function' => function ($die) {
            driverCall($db = Database::named('sqlite')->pooled(), 'sqliteCreateFunction', 'stop', $die);
            $db->query('select stop()')->fetchAll();
        },
    ];
}

/** Dies in that place while every kind of connection has a transaction open, and those to servers are in mid-query. */
function dieAmidWork(string $cause, string $place, array $databases)
{
    $begun = 0;
    $write = function (Database $database, PDO $db) use ($cause, &$begun) {
        $db->beginTransaction();
        $db->exec("insert into dying_$cause (v) values (1)");
        $begun++;
        $db->query($database->driver === 'sqlite' ? 'select 1' : $database->sleep(2));
        delay(60);
        $db->commit();
    };
    foreach ($databases as $database) {
        spawn(fn () => $write($database, $database->pooled()));
        if ($database->driver !== 'sqlite') {
            spawn(fn () => $database->pool()->with(fn ($db) => $write($database, $db)));
            spawn(fn () => $write($database, $database->plain()));
        }
    }
    while ($begun < count($databases) * 3 - 2) {
        delay(0.01);
    }
    if ($cause === 'handled') {
        set_exception_handler(fn ($thrown) => print("handled {$thrown->getMessage()}\n"));
    }
    register_shutdown_function(fn () => print("shutdown\n"));
    await(spawn(places()[$place], function () use ($cause) {
        delay(0.001);
        dieOf($cause);
    }));
    exit("survived\n");
}

/** Forks for each place, because starting PHP under valgrind is slow. */
function dieInEach(string $cause, array $places)
{
    Database::all(function ($database) use ($cause, &$databases) {
        (clone $database)->table("dying_$cause");
        $databases[] = $database;
    });
    foreach ($places as $place) {
        if (pcntl_fork() === 0) {
            dieAmidWork($cause, $place, $databases);
        }
        pcntl_wait($status);
        $rows = array_sum(array_map(fn ($database) => scalar($database->plain(), "select count(*) from dying_$cause"), $databases));
        echo "$place: ", pcntl_wifexited($status) ? 'code ' . pcntl_wexitstatus($status) : 'signal ' . pcntl_wtermsig($status), ", $rows rows\n\0";
    }
}

function diesCleanly(string $cause, int $code, string $text, array $except = [], array $ini = [])
{
    $places = array_values(array_diff(array_keys(places()), $except));
    [$status, $output] = script('require ' . var_export(__FILE__, true) . "; dieInEach('$cause', " . var_export($places, true) . ');', $ini);
    same(0, $status, $output);
    $reports = explode("\0", $output);
    foreach ($places as $index => $place) {
        holds(str_contains($reports[$index], $text) && str_ends_with($reports[$index], "shutdown\n$place: code $code, 0 rows\n"), $reports[$index]);
    }
}
