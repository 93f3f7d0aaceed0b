<?php

// Microseconds for one step whose time is mostly the server's: CONTENDER CASE DRIVER SIZE SECONDS. The table is that of fillTable().

declare(strict_types=1);

require __DIR__ . '/../php-tests/support/init.php';

/** @param list<string|int> $values */
function lookUp(PDO $pdo, string $sql, array $values): void
{
    $statement = $pdo->prepare($sql);
    if ($statement === false || !$statement->execute($values) || $statement->fetchAll() === []) {
        throw new LogicException("No row for $sql");
    }
}

function connectForServer(Database $db, bool $isOurs, int $cache): PDO
{
    /** @var PDO */
    return $isOurs ? $db->pooled(1, [PDO::ATTR_EMULATE_PREPARES => false], $cache) : $db->plain([PDO::ATTR_EMULATE_PREPARES => true]);
}

function admin(Database $db): PDO
{
    /** @var PDO */
    return $db->admin();
}

/** @return Closure(): void */
function joining(Database $db, PDO $pdo): Closure
{
    $db->table('bench_events', 'at timestamp, ratio float, details ' . ($db->driver === 'pgsql' ? 'jsonb' : 'json'));
    admin($db)->exec("insert into bench_events (at, ratio, details) select '2020-01-01', 0.5, '{}' from bench");
    admin($db)->query($db->driver === 'pgsql' ? 'analyze bench, bench_events' : 'analyze table bench, bench_events');
    $sql = 'select d.v from bench_events e join bench a on a.id = e.id join bench b on b.id = a.v join bench c on c.id = b.v join bench d on d.id = c.v
        where e.id = ? and e.at < ? and e.ratio < ? and e.details <> ?';
    return fn () => lookUp($pdo, $sql, [mt_rand(1, 10_000), date('Y-m-d H:i:s'), '0.75', '[1]']);
}

/**
 * One of the sequences has a cache, and the table does not draw from that.
 *
 * @return Closure(): void
 */
function changingTask(Database $db, PDO $pdo, int $sequences): Closure
{
    $db->table('bench_events');
    $creations = array_map(fn (int $number): string => "create sequence bench_many.s$number cache " . ($number === 1 ? 20 : 1), range(1, $sequences));
    admin($db)->exec('create schema bench_many; ' . implode(';', $creations));
    register_shutdown_function(fn (): mixed => admin($db)->exec('set client_min_messages = error; drop schema bench_many cascade'));
    return function () use ($pdo): void {
        Async\await(Async\spawn(fn (): mixed => $pdo->exec('insert into bench_events (v) values (1)')));
    };
}

/** @return Closure(): void */
function resetting(PDO $pdo, int $plans): Closure
{
    for ($run = 0; $run < 5 * $plans; $run++) {
        lookUp($pdo, 'select v + ' . intdiv($run, 5) . ' from bench where id = ?', [1]);
    }
    return function () use ($pdo): void {
        Async\await(Async\spawn(fn (): mixed => $pdo->exec('select pg_advisory_lock(1)')));
    };
}

[$isOurs, $case, $db, $size] = [$argv[1] === 'ours', $argv[2], Database::named($argv[3]), (int) $argv[4]];
$pdo = connectForServer($db, $isOurs, $case === 'texts' ? $size : 1000);
$step = match ($case) {
    'join' => joining($db, $pdo),
    'texts' => fn () => lookUp($pdo, 'select v + ' . mt_rand(1, 1000) . ' from bench where id = ?', [mt_rand(1, 10_000)]),
    'sequences' => changingTask($db, $pdo, $size),
    'plans' => resetting($pdo, $size),
    default => throw new LogicException("There is no case $case"),
};
$rate = function (float $seconds) use ($step): float {
    for ([$count, $start] = [0, microtime(true)]; $count === 0 || microtime(true) < $start + $seconds; $count++) {
        $step();
    }
    return (microtime(true) - $start) * 1e6 / $count;
};
$seconds = floatval($argv[5]);
$rate($seconds);
echo $rate($seconds);
