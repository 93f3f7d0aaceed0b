--TEST--
A client that comes back in a transaction is rolled back
--EXTENSIONS--
mysqli
pgsql
redis
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/links.php';
require __DIR__ . '/../support/redis.php';

/** The job fails in its task, in the main script, or leaves the release to another task. */
function leaveOpen(Pool $pool, Closure $begin, Closure $check)
{
    $fail = fn () => throws(DomainException::class, fn () => $pool->with(fn ($client) => [$begin($client), throw new DomainException()]));
    foreach ([$fail, fn () => inTask($fail), fn () => [$begin($client = $pool->acquire()), inTask($pool->release(...), $client)]] as $job) {
        $job();
        inTask($pool->with(...), $check);
        $pool->with($check);
    }
    same(1, $pool->stats()['created']);
}

Database::all(function (Database $db) {
    $db->table('lent');
    $factories = $db->driver === 'sqlite' ? [$db->plain(...)] : [$db->plain(...), fn () => linkTo($db)];
    foreach ($factories as $factory) {
        $run = fn ($client, string $sql) => $client instanceof PDO ? $client->query($sql)->fetchAll(PDO::FETCH_NUM)[0][0] ?? null : ask($client, $sql);
        $begin = fn ($client) => [$client instanceof PDO ? $client->beginTransaction() : ask($client, 'begin'), $run($client, 'insert into lent (v) values (1)')];
        $check = fn ($client) => same(0, (int) $run($client, 'select count(*) from lent'));
        leaveOpen(new Pool($factory, max: 1), $begin, $check);
        // The script's own hook comes after the rollback.
        leaveOpen(new Pool($factory, max: 1, reset: $check), $begin, $check);
    }
});

$key = uniqid('lent:');
$check = function (Redis $redis) use ($key) {
    plainRedis()->setex("$key:watched", 60, 1);
    same([false], $redis->multi()->get($key)->exec());
};
foreach (['multi', 'pipeline', null] as $mode) {
    leaveOpen(new Pool(fn () => plainRedis(), max: 1), fn ($redis) => [$redis->watch("$key:watched"), $mode && $redis->$mode()->set($key, 1)], $check);
}

// A link that cannot roll back is dropped, and one with nothing open costs no round trip.
$pool = new Pool(fn () => mysqliLink(), max: 1);
$rows = $pool->with(fn ($link) => [$link->begin_transaction(), $link->query('select 1', MYSQLI_USE_RESULT)]);
same(1, $pool->stats()['discarded']);
$pool = new Pool(fn () => pgLink(), max: 1);
$pool->with(fn ($link) => pg_send_query($link, 'begin; insert into lent (v) values (1)'));
same(['0', 1], [$pool->with(fn ($link) => ask($link, 'select count(*) from lent')), $pool->stats()['created']]);
[$proxy, $db] = Database::named('pgsql')->proxied();
$pool = new Pool(fn () => pgLink($db), max: 1);
$pool->with(fn () => null);
$before = $proxy->counts()['trips'];
concurrently(3, fn () => $pool->with(fn ($link) => ask($link, 'select 1')));
same($before + 3, $proxy->counts()['trips']);
echo "ok\n";
?>
--EXPECT--
ok
