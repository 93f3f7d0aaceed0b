--TEST--
An observer hears of connects, waits, queries and releases in their tasks
--FILE--
<?php

use Async\Context;
use Async\Pool;
use Async\PoolEvent;
use Async\TimeoutException;

use function Async\{delay, timeout};

require __DIR__ . '/../support/init.php';

function listen(Pool $pool)
{
    $events = new ArrayObject();
    same($pool, $pool->observe(fn (PoolEvent $event) => $events[] = [Context::value('id'), $event]));
    return fn () => array_map(
        fn ($entry) => [trim("$entry[0] {$entry[1]->kind} {$entry[1]->sql}") . ($entry[1]->error ? ' ' . $entry[1]->error::class : ''), $entry[1]->seconds],
        $events->exchangeArray([])
    );
}
$texts = fn (array $events) => array_column($events, 0);

$pool = new Pool(fn () => [delay(0.02), new stdClass()][1], 1);
$pool->release($pool->acquire());
$heard = listen($pool);
concurrently(2, fn ($id) => Context::withValue('id', "t$id", fn () => $pool->with(fn () => delay(0.03))));
same(['t0 acquire', 't0 release', 't1 acquire', 't1 release'], $texts($events = $heard()));
holds($events[1][1] >= 0.03 && $events[2][1] >= 0.03 && $events[0][1] < $events[2][1]);
$object = $pool->acquire();
same(null, $pool->tryAcquire());
throws(TimeoutException::class, fn () => $pool->acquire(0.001));
$pool->discard($object);
$pool->with(fn () => 1);
$pool->close();
same(['acquire', 'acquire Async\TimeoutException', 'release', 'discard', 'connect', 'acquire', 'release', 'discard'], $texts($events = $heard()));
holds($events[3][1] >= 0.06 && $events[4][1] >= 0.02);

$heard = listen($pool = new Pool(fn () => throw new DomainException(), 1));
throws(DomainException::class, $pool->acquire(...));
same(['connect DomainException', 'acquire DomainException'], $texts($heard()));

Database::servers(function (Database $db) use ($texts) {
    $heard = listen(($pdo = $db->pooled(1))->getPool());
    $sleep = $db->sleep(0.2);
    concurrently(2, fn ($id) => Context::withValue('id', "t$id", fn () => [$pdo->query($sleep)->fetchAll(), delay(0)]));
    $events = array_column($heard(), 1, 0);
    $names = array_keys($events);
    sort($names);
    same(['t0 acquire', 't0 connect', "t0 query $sleep", 't0 release', 't1 acquire', "t1 query $sleep", 't1 release'], $names);
    holds($events['t1 acquire'] >= 0.2 && $events["t1 query $sleep"] >= 0.2 && $events["t1 query $sleep"] < $events['t1 acquire'] + 0.15, json_encode($events));

    $use = function (PDO $pdo) {
        $pdo->beginTransaction();
        $pdo->prepare('select cast(? as char(9))')->execute(['hunter2']);
        $pdo->commit();
        throws(PDOException::class, fn () => $pdo->query('select nothing'));
        $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_SILENT);
        same([false, true], [$pdo->exec('nonsense'), $pdo->errorCode() !== '00000']);
    };
    $queries = ['query BEGIN', 'query select cast(? as char(9))', 'query COMMIT', 'query select nothing PDOException', 'query nonsense PDOException'];
    inTask($use, $pdo);
    same($queries, array_values(preg_grep('/^query/', $texts($heard()))));
    $heard = listen($pool = $db->pool(1));
    $pool->with($use);
    same(['connect', 'acquire', ...$queries, 'release'], $texts($heard()));
    throws(TimeoutException::class, fn () => timeout(slack(0.2), fn () => $pool->with(fn (PDO $pdo) => $pdo->exec($db->sleep(20)))));
    same(['acquire', "query {$db->sleep(20)} Async\CancelledException", 'release', 'discard'], $texts($heard()));

    // An observer may wait and use the pool, and hears nothing of that.
    $count = 0;
    $pdo->getPool()->observe(function () use ($pdo, &$count) {
        $count += $pdo->query('select 1')->fetchColumn();
    });
    same([7, 7, 7], concurrently(3, fn () => (int) $pdo->query('select 7')->fetchColumn()));
    holds($count >= 9 && $count <= 15, "$count");
    $pdo->getPool()->observe(null);
});

$heard = listen(($client = clickhouse())->getPool());
same([[5]], array_map(array_values(...), $client->query('select {n:UInt8}', ['n' => 5])->fetchAll()));
throws(Async\ClickHouse\ServerException::class, fn () => $client->query('nonsense'));
same(['connect', 'acquire', 'query select {n:UInt8}', 'release', 'acquire', 'query nonsense Async\ClickHouse\ServerException', 'release'], $texts($heard()));

// Its exception is a warning. If an error handler throws that, the caller goes on and no object is lost.
$pool = (new Pool(fn () => new stdClass(), 1))->observe(fn (PoolEvent $event) => $event->kind === 'acquire' && throw new DomainException('Broken'));
same(['Async\Pool: the observer threw DomainException: Broken'], warnings(fn () => same(1, $pool->with(fn () => 1))));
set_error_handler(fn () => throw new RangeException());
ini_set('error_log', '/dev/null');
same(1, $pool->with(fn () => 1));
same(0, $pool->activeCount());

restore_error_handler();
$pool->observe(fn () => delay(0.05));
$pool->release(timeout(0.01, $pool->acquire(...)));
same(0, $pool->activeCount());
echo "ok\n";
?>
--EXPECT--
ok
