<?php

// Runs each case for this extension and its baselines in turn, and prints medians and ratios. See docs/performance.md.
// Arguments name the groups to run: instructions, callbacks, memory, queries, latency, trips, server, client, fpm, keep_pdo, laravel, isolation, overload, redis, clickhouse. SWOOLE_SO adds Swoole.
// BRIEF=1 runs each case once with tiny sizes, only to show that it works. In either mode, a case that dies, warns or gives no figure ends the run.

declare(strict_types=1);

require __DIR__ . '/../php-tests/support/init.php';
require __DIR__ . '/Chart.php';

const ROUNDS = 5;
const SHOW_WARNINGS = ['error_reporting' => -1, 'display_errors' => 1, 'display_startup_errors' => 1, 'log_errors' => 0];

function isBrief(): bool
{
    return (bool) getenv('BRIEF');
}

function sized(int|float $full, int|float $brief): int|float
{
    return isBrief() ? $brief : $full;
}

/**
 * @param list<string|int|float> $arguments
 * @param list<string> $prefix
 */
function launch(string $contender, string $script, array $arguments, array $prefix = []): string
{
    $environment = ['PHP_INI_SCAN_DIR' => setting($contender === 'ours' ? 'PHP_INI_SCAN_DIR' : 'STOCK_INI_SCAN_DIR')] + getenv();
    $ini = ['memory_limit' => -1] + SHOW_WARNINGS + ($contender === 'swoole' ? ['extension' => setting('SWOOLE_SO')] : []);
    $options = array_map(fn (string $name): string => "-d$name=$ini[$name]", array_keys($ini));
    $command = [...$prefix, PHP_BINARY, ...$options, __DIR__ . "/$script.php", $contender, ...$arguments];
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
    return preg_match($pattern, $text, $match) && $match[1] > 0 ? (float) $match[1] : throw new RuntimeException("Expected a figure above zero, got \"$text\"");
}

/**
 * The script must print its figure and nothing else, such as a warning.
 *
 * @param list<string|int|float> $arguments
 */
function figure(string $contender, string $script, array $arguments): float
{
    return number('/\A([\d.]+(?:E[+-]\d+)?)\z/', launch($contender, $script, $arguments));
}

/** @param list<string|int> $arguments */
function instructions(string $contender, string $script, array $arguments): float
{
    $log = scratch() . '/callgrind';
    same('', launch($contender, $script, $arguments, ['valgrind', '--tool=callgrind', '--callgrind-out-file=/dev/null', "--log-file=$log"]), 'the output');
    return number('/Collected : (\d+)/', file_get_contents($log));
}

/**
 * The difference between two loop sizes leaves start-up and warm-up out. A brief run leaves them in, because callgrind is slow to start.
 *
 * @param Closure(int): float $count
 */
function difference(Closure $count, int $steps): float
{
    return isBrief() ? $count(100) / 100 : ($count(3 * $steps) - $count($steps)) / (2 * $steps);
}

function perStep(string $contender, string $case, int $size = 0): float
{
    return difference(fn (int $steps): float => instructions($contender, 'small', [$case, $steps, sized($size, min($size, 100))]), 10_000);
}

/**
 * Alternates between the measurements, and prints each one's median with the first one's ratio to it.
 *
 * @param array<string, Closure(): float> $measurements
 */
function compare(string $title, array $measurements, int $rounds = ROUNDS): void
{
    $measurements = array_filter($measurements, fn (string $name): bool => $name !== 'swoole' || getenv('SWOOLE_SO'), ARRAY_FILTER_USE_KEY);
    [$samples, $rounds] = [[], sized($rounds, 1)];
    echo "$title\n";
    for ($round = 0; $round < $rounds; $round++) {
        foreach ($measurements as $name => $measure) {
            $samples[$name][] = $measure();
        }
    }
    foreach ($samples as $name => $values) {
        sort($values);
        $median = $values[intdiv($rounds, 2)];
        $first ??= $median;
        $GLOBALS['medians'][$title][$name] = $median;
        printf("  %-34s %14s  x%.3f\n", $name, number_format($median, $median < 100 ? 3 : 0), fdiv($first, $median));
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
    foreach (['a message, capacity 1' => ['message', 1], 'a message, capacity 100' => ['message', 100], 'a permit' => ['permit', 0]] as $title => $case) {
        compare("Instructions: $title", each(['ours', 'swoole'], fn (string $name): float => perStep($name, ...$case)), 1);
    }
    compare('Instructions: a select that waits, for each of its channels', each(['1000', '100'], fn (string $size): float => perStep('ours', 'select', (int) $size) * 100 / (int) $size), 1);
    foreach (['contend', 'cancel', 'timer'] as $case) {
        compare("Instructions: $case, by waiters", each(['10000', '100'], fn (string $size): float => perStep('ours', $case, (int) $size)), 1);
    }
    foreach (['nothing' => 0, 'unused' => sized(5_000, 10)] as $case => $count) {
        compare("Instructions: a whole script without tasks ($case)", each(['ours', 'stock'], fn (string $name): float => instructions($name, 'small', [$case, $count])), 1);
    }
}

function countCallbacks(): void
{
    if (!getenv('EVENT_LOOPS_VENDOR')) {
        echo "The callbacks of Revolt were not counted, because EVENT_LOOPS_VENDOR is not set.\n";
        return;
    }
    foreach (['queue', 'defer', 'defer alone', 'timer', 'stream', 'future'] as $case) {
        $each = fn (string $driver): float => difference(fn (int $steps): float => instructions($driver, 'callbacks', [$case, $steps]), 2_000);
        compare("Instructions: a callback of Revolt ($case)", each(['ours', 'stock'], $each), 1);
    }
}

function measureMemory(): void
{
    compare('KiB resident per parked task', each(['ours', 'fibers', 'swoole'], fn (string $name): float => figure($name, 'small', ['park', sized(10_000, 1_000)])), 1);
    compare('KiB resident after eachConcurrent(), by items', each(['1000000', '10000'], fn (string $count): float => figure('ours', 'small', ['each', sized((int) $count, 200)])), 1);
}

/** The server's own load generator, on the same statement with the same number of connections. pgbench can send several at a time. */
function nativeClient(Database $db, int $depth = 1): float
{
    if ($db->driver === 'pgsql') {
        $queries = str_repeat("select v from bench where id = :id;\n", $depth);
        file_put_contents($script = scratch() . '/select.sql', "\\set id random(1, 10000)\n" . ($depth > 1 ? "\\startpipeline\n$queries\\endpipeline\n" : $queries));
        $pgbench = max(glob('/usr/lib/postgresql/*/bin/pgbench') ?: ['pgbench']);
        $target = strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password";
        return $depth * number('/tps = ([\d.]+)/', output([$pgbench, '-n', '-M', 'prepared', '-c', '8', ...(isBrief() ? ['-t', '10'] : ['-T', '2']), '-f', $script, $target]));
    }
    $login = ['-h', '127.0.0.1', '-P', (string) $db->port(), '-u', $db->user, "-p$db->password", '--create-schema=app'];
    $count = sized(16_000, 800);
    $load = ['--concurrency=8', "--number-of-queries=$count", '--query=select v from bench where id = 5000'];
    return $count / number('/Average number of seconds to run all queries: ([\d.]+)/', output(['mariadb-slap', '--no-defaults', ...$login, ...$load]));
}

function fillTable(Database $db): void
{
    $db->table('bench');
    $db->admin()->exec('insert into bench (v) ' . $db->series(10_000));
}

function measureQueries(float $latency): void
{
    Database::servers(function (Database $db) use ($latency): void {
        fillTable($db);
        [$proxy, $proxied] = $db->proxied($latency);
        $db = $latency > 0 ? $proxied : $db;
        $rate = fn (string $contender, string $case, int $size = 8): Closure
            => fn (): float => figure($contender, 'queries', [$case, $db->dsn, $db->user, $db->password, $size, sized(1.5, 0.05)]);
        compare(sprintf('Queries a second: %s, 64 tasks, 8 connections, %d ms added', $db->driver, $latency * 1000), [
            'pooled PDO, pipelined' => $rate('ours', 'pipelined'),
            ...$db->pick(
                ['pgbench, pipelined' => fn (): float => nativeClient($db, 8)],
                ['pooled PDO, pipelined and emulated' => $rate('ours', 'pipelined and emulated'), 'pooled PDO, emulated' => $rate('ours', 'emulated')]
            ),
            'pooled PDO with cache' => $rate('ours', 'cached'),
            'pooled PDO without cache' => $rate('ours', 'uncached'),
            'Pool::pdo()->with()' => $rate('ours', 'leased'),
            'swoole' => $rate('swoole', 'uncached'),
            $db->pick('pgbench', 'mariadb-slap') => fn (): float => nativeClient($db),
            'stock PDO, one connection' => $rate('stock', 'serial'),
        ]);
        if ($latency > 0) {
            [, $db] = Database::named($db->driver)->proxied(0.002);
            $slow = fn (string $size): float => figure('ours', 'queries', ['cached', $db->dsn, $db->user, $db->password, $size, sized(1.5, 0.05)]);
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

/** Of a new task on a warm pool, with native prepares. Stock PDO takes its best mode, which is emulated prepares. */
function countTrips(): void
{
    Database::servers(function (Database $direct): void {
        fillTable($direct);
        [$proxy, $db] = $direct->proxied(0.001);
        $read = fn (PDO $pdo): mixed => outcome($pdo, 'select v from bench where id = ?', 1);
        $write = fn (PDO $pdo): mixed => outcome($pdo, 'insert into bench (v) values (?)', 1);
        $cases = [
            'an insert' => $write,
            'a transaction with a read and a write' => fn (PDO $pdo): array => [$pdo->beginTransaction(), $read($pdo), $write($pdo), $pdo->commit()],
            'query() of a new text' => fn (PDO $pdo): mixed => scalar($pdo, 'select ' . mt_rand()),
            'prepare() and execute() of a new text' => fn (PDO $pdo): mixed => outcome($pdo, 'select ? + ' . mt_rand(), 1),
        ];
        foreach ($cases as $title => $step) {
            $trips = function (PDO $pdo) use ($proxy, $step): float {
                array_map(fn (): mixed => inTask($step, $pdo), range(1, 3));
                return tripsOfEach($proxy, fn (): mixed => inTask($step, $pdo), sized(50, 2));
            };
            compare("Round trips of $title: $db->driver", [
                'pooled PDO without cache' => fn (): float => $trips($db->pooled(1, [PDO::ATTR_EMULATE_PREPARES => false])),
                'plain PDO, emulated' => fn (): float => $trips($db->plain([PDO::ATTR_EMULATE_PREPARES => true])),
                'plain PDO, native' => fn (): float => $trips($db->plain([PDO::ATTR_EMULATE_PREPARES => false])),
            ], 1);
        }
    });
}

function measureServer(): void
{
    Database::servers(function (Database $db): void {
        fillTable($db);
        $time = fn (string $contender, string $case, int $size = 0): Closure
            => fn (): float => figure($contender, 'server', [$case, $db->driver, $size, sized(0.4, 0.01)]);
        compare("Microseconds of a join of five tables, with a time, a float and JSON: $db->driver", ['a hit' => $time('ours', 'join'), 'stock PDO, emulated' => $time('stock', 'join')]);
        compare("Microseconds of one text among 1,000: $db->driver", ['a miss' => $time('ours', 'texts', 8), 'without cache' => $time('ours', 'texts'), 'stock PDO, emulated' => $time('stock', 'texts')]);
        foreach ($db->pick(['sequences' => "a new task's write", 'plans' => 'a lock and its reset'], []) as $case => $title) {
            compare("Microseconds of $title, by $case", ['500' => $time('ours', $case, sized(500, 6)), '5' => $time('ours', $case, 5)]);
        }
    });
}

function countClient(): void
{
    putenv('BENCH_SQLITE=' . substr(($sqlite = Database::named('sqlite'))->dsn, strlen('sqlite:')));
    $rows = ['hit' => 300, 'again' => 300, 'bindValue' => 1000, 'fetch' => 5, 'fetchAll' => 5];
    $frameworks = array_fill_keys(['laravel', 'doctrine', 'laravel in a new task', 'doctrine in a new task'], 200);
    Database::all(function (Database $db) use ($sqlite, $rows, $frameworks): void {
        fillTable($db->driver === 'sqlite' ? $sqlite : $db);
        $cases = $rows + ($db->driver === 'sqlite' ? ['file' => 1000, 'memory' => 1000] : ['emulated' => 300, 'long' => 5] + $frameworks);
        foreach ($cases as $case => $steps) {
            $count = fn (string $name): float => difference(fn (int $count): float => instructions($name, 'client', [$case, $db->driver, $count]), $steps);
            // callgrind is slow to start.
            if (isBrief() && $case !== 'bindValue') {
                array_map(fn (string $name) => same('', launch($name, 'client', [$case, $db->driver, 2]), 'the output'), ['ours', 'stock']);
            } else {
                compare("Instructions of the client, $case: $db->driver", each(['ours', 'stock'], $count), 1);
            }
        }
    });
}

/** Requests for each second that they take. The pauses between them, in milliseconds, do not count. */
function requestRate(Closure $request, int $pause): float
{
    array_map($request, range(1, sized(6, 1)));
    for ([$count, $seconds, $end] = [0, 0.0, microtime(true) + sized(0.4, 0)]; $count === 0 || microtime(true) < $end; $count++) {
        usleep($pause * 1000);
        $start = microtime(true);
        $request();
        $seconds += microtime(true) - $start;
    }
    return $count / $seconds;
}

function tripsOfEach(Proxy $proxy, Closure $request, int $count): float
{
    $trips = $proxy->tripsOf(fn (): array => array_map($request, range(1, $count)));
    holds($trips > 0, 'the proxy has counted round trips');
    return $trips / $count;
}

/** One worker, which gets its requests one after another. */
function startFpm(string $extensions, bool $keepsPdo = false): Fpm
{
    return new Fpm(1, ['zend_extension' => 'opcache', 'opcache.file_update_protection' => 0, 'async_pool.keep_pdo' => (int) $keepsPdo] + SHOW_WARNINGS, ['PHP_INI_SCAN_DIR' => setting($extensions)] + getenv());
}

/** A worker that dies after it has replied is replaced, and only the log shows that. */
function stopFpm(Fpm $fpm): void
{
    same('', file_get_contents("$fpm->folder/log"), "FPM's log");
    $fpm->stop();
}

function measureFpm(): void
{
    [$ours, $stock] = [startFpm('PHP_INI_SCAN_DIR'), startFpm('STOCK_INI_SCAN_DIR')];
    $contenders = ['ours' => 'kept', 'tasks' => 'kept, in tasks', 'pipelined' => 'kept, in tasks on one connection', 'emulated' => 'persistent, emulated', 'native' => 'persistent, native', 'connecting' => 'connecting each time'];
    $request = function (Database $db, string $contender, string $queries) use ($ours, $stock): void {
        $parameters = ['CONTENDER' => $contender, 'QUERIES' => $queries, 'SOURCE' => $db->dsn, 'LOGIN' => $db->user, 'PASSWORD' => $db->password];
        same('10', (in_array($contender, ['ours', 'tasks', 'pipelined']) ? $ours : $stock)->request(__DIR__ . '/request.php', $parameters));
    };
    $byContender = fn (Closure $measure): array => array_combine($contenders, each(array_keys($contenders), $measure));
    Database::servers(function (Database $direct) use ($request, $byContender): void {
        fillTable($direct);
        [$proxy, $distant] = $direct->proxied(0.001);
        foreach ([['point', 2], ['join', 2], ['point', 0]] as [$queries, $pause]) {
            foreach ([$direct, $distant] as $latency => $db) {
                $rate = fn (string $contender): float => requestRate(fn () => $request($db, $contender, $queries), $pause);
                compare("Requests a second under FPM: $db->driver, $queries queries, $latency ms added, $pause ms between requests", $byContender($rate));
            }
        }
        $trips = fn (string $contender): float => tripsOfEach($proxy, fn () => $request($distant, $contender, 'point'), sized(50, 2));
        compare("Round trips of a request: $direct->driver", $byContender($trips), 3);
    });
    stopFpm($ours);
    stopFpm($stock);
}

/** Of one request among many that php-cgi serves in one process. */
function instructionsOfPage(Database $db, string $contender, string $page): float
{
    return difference(function (int $requests) use ($db, $contender, $page): float {
        $folder = scratch();
        $environment = ['PHP_INI_SCAN_DIR' => setting($contender === 'persistent' ? 'STOCK_INI_SCAN_DIR' : 'PHP_INI_SCAN_DIR'), 'MARK' => "$folder/mark"];
        $environment += ['CONTENDER' => $contender, 'PAGE' => $page, 'SOURCE' => $db->dsn, 'LOGIN' => $db->user, 'PASSWORD' => $db->password, 'PATH' => setting('PATH')];
        $cgi = [dirname(PHP_BINARY) . '/' . str_replace('php', 'php-cgi', basename(PHP_BINARY)), '-q', '-T', (string) $requests];
        $ini = ['-dzend_extension=opcache', '-dopcache.file_update_protection=0', '-dasync_pool.keep_pdo=1'];
        $command = ['valgrind', '--tool=callgrind', '--callgrind-out-file=/dev/null', "--log-file=$folder/log", ...$cgi, ...$ini, __DIR__ . '/page.php'];
        number('/\A\s*Elapsed time: ([\d.]+) sec\s*\z/', output($command, $environment));
        return number('/Collected : (\d+)/', file_get_contents("$folder/log"));
    }, 200);
}

/** @param array<string, string> $parameters */
function comparePage(Database $direct, Fpm $ours, Fpm $stock, string $script, array $parameters, string $expected, string $title): void
{
    [$proxy, $distant] = $direct->proxied(0.001);
    $request = function (Database $db, string $contender) use ($ours, $stock, $script, $parameters, $expected): void {
        $parameters += ['CONTENDER' => $contender, 'SOURCE' => $db->dsn, 'LOGIN' => $db->user, 'PASSWORD' => $db->password];
        same($expected, ($contender === 'ours' ? $ours : $stock)->request(__DIR__ . "/$script", $parameters));
    };
    $contenders = ['ours', 'persistent', 'connecting'];
    foreach ([$direct, $distant] as $latency => $db) {
        $rate = fn (string $name): float => requestRate(fn () => $request($db, $name), 2);
        compare("Requests a second to $title: $db->driver, $latency ms added", each($contenders, $rate));
    }
    $trips = fn (string $name): float => tripsOfEach($proxy, fn () => $request($distant, $name), sized(20, 2));
    compare("Round trips of $title, with the reset that nobody waits for: $direct->driver", each($contenders, $trips), 1);
}

function measureKeepPdo(): void
{
    [$ours, $stock] = [startFpm('PHP_INI_SCAN_DIR', true), startFpm('STOCK_INI_SCAN_DIR')];
    Database::servers(function (Database $direct) use ($ours, $stock): void {
        fillTable($direct);
        $direct->table('bench_sessions', 'seen int');
        $direct->admin()->exec('insert into bench_sessions (seen) values (0)');
        comparePage($direct, $ours, $stock, 'page.php', ['PAGE' => 'whole'], '30', 'an unmodified page');
        $above = fn (string $name, string $plans): Closure
            => fn (): float => instructionsOfPage($direct, $name, $plans) - (isBrief() ? 0 : instructionsOfPage($direct, $name, 'empty'));
        $cases = ['ours' => $above('ours', '1'), 'ours, with 120 plans' => $above('ours', '120'), 'pooled PDO' => $above('pooled', '1'), 'persistent' => $above('persistent', '1')];
        compare("Instructions: a request with one query, above an empty one: $direct->driver", isBrief() ? array_slice($cases, 0, (int) ($direct->driver === 'pgsql')) : $cases, 1);
    });
    stopFpm($ours);
    stopFpm($stock);
}

function measureIsolation(): void
{
    $count = fn (string $case, int $depth): float => difference(fn (int $steps): float => instructions('ours', 'isolation', [$case, $steps, $depth]), 1000);
    compare('Instructions: a switch under the Laravel bridge, by the depth of the stack', each(isBrief() ? ['60'] : ['1000', '60', '0'], fn (string $depth): float => $count('switch', (int) $depth)), 1);
    isBrief() || compare('Instructions: a spawn under the Laravel bridge', ['ours' => fn (): float => $count('spawn', 0)], 1);
    compare('KB for each parked task that has changed the configuration, by tasks', each(['10000', '1000'], fn (string $tasks): float => figure('ours', 'isolation', ['park', sized((int) $tasks, 1000)])), 1);
}

function measureLaravel(): void
{
    [$ours, $stock] = [startFpm('PHP_INI_SCAN_DIR'), startFpm('STOCK_INI_SCAN_DIR')];
    Database::servers(function (Database $direct) use ($ours, $stock): void {
        $jobs = sized(200, 3);
        compare("Seconds for $jobs jobs: $direct->driver", each(['stock', 'ours'], fn (string $name): float => figure($name, 'queue', [$direct->driver, $jobs])), 3);
        fillTable($direct);
        comparePage($direct, $ours, $stock, 'route.php', ['DRIVER' => $direct->driver], '10', 'a Laravel route');
    });
    stopFpm($ours);
    stopFpm($stock);
}

function measureOverload(): void
{
    $cases = ['110% of capacity' => [217, 217], '200%' => [394, 394], '500%' => [985, 985], '85%, with a burst' => [170, 400], 'looping tasks' => [0, 0]];
    Database::servers(function (Database $db) use ($cases): void {
        echo "Successes under overload: $db->driver\n";
        foreach ($cases as $name => $rates) {
            $line = launch('ours', 'overload', [$db->dsn, $db->user, $db->password, ...$rates, sized(6, 0.3)]);
            number('/\A *\d+ a second, mean +([\d.]+) ms.*(?:ms|sessions)\z/', $line);
            printf("  %-20s %s\n", $name, $line);
        }
    });
}

function measureRedis(): void
{
    $proxy = new Proxy($direct = (int) setting('TEST_REDIS_PORT'), 0.001);
    foreach ([$direct, $proxy->port] as $latency => $port) {
        $rate = fn (string $contender, int $size): Closure => fn (): float => figure($contender, 'redis', [$port, $size, sized(1, 0.05)]);
        compare("Redis commands a second: 64 tasks, 10 connections, $latency ms added", ['ours' => $rate('ours', 10), 'swoole' => $rate('swoole', 10), 'one connection' => $rate('ours', 1)]);
    }
}

function measureClickhouse(): void
{
    compare('Rows a second from ClickHouse', each(['ours', 'curl'], fn (string $name): float => figure($name, 'clickhouse', [sized(2_000_000, 1_000)])));
    $cases = ['integer', 'wide integer', 'float', 'Bool', 'Decimal', 'String', 'UUID', 'IPv4', 'IPv6', 'Enum', 'date as text', 'time as text', 'time as object', 'Time'];
    foreach ([...$cases, 'Nullable', 'Array', 'Point', 'Map', 'Variant', 'Dynamic', 'JSON'] as $case) {
        if (isBrief()) {
            array_map(fn (string $name) => same('', launch($name, 'clickhouse-insert', [$case, 3]), 'the output'), ['ours', 'curl']);
        } else {
            $count = fn (string $name): float => difference(fn (int $rows): float => instructions($name, 'clickhouse-insert', [$case, $rows]), 4000) / 4;
            compare("Instructions of the client for each value of an insert into ClickHouse: $case", each(['ours', 'curl'], $count), 1);
        }
    }
}

error_reporting(E_ALL);
set_error_handler(fn (int $level, string $message, string $file, int $line): never => throw new ErrorException($message, 0, $level, $file, $line));
if (isBrief()) {
    echo "This is a brief run with tiny sizes, so its figures mean nothing.\n";
}

$medians = [];
foreach (array_slice($argv, 1) ?: ['instructions', 'callbacks', 'memory', 'queries', 'latency', 'trips', 'server', 'client', 'fpm', 'keep_pdo', 'laravel', 'isolation', 'overload', 'redis', 'clickhouse'] as $group) {
    match ($group) {
        'instructions' => countInstructions(),
        'callbacks' => countCallbacks(),
        'memory' => measureMemory(),
        'queries' => measureQueries(0.0),
        'latency' => measureQueries(0.001),
        'trips' => countTrips(),
        'server' => measureServer(),
        'client' => countClient(),
        'fpm' => measureFpm(),
        'keep_pdo' => measureKeepPdo(),
        'laravel' => measureLaravel(),
        'isolation' => measureIsolation(),
        'overload' => measureOverload(),
        'redis' => measureRedis(),
        'clickhouse' => measureClickhouse(),
    };
}

$chart = isBrief() ? null : Chart::headline($medians);
if ($chart !== null) {
    file_put_contents(__DIR__ . '/../docs/headline.svg', $chart);
}
