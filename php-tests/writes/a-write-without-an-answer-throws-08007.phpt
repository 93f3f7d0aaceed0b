--TEST--
A write without an answer throws 08007
--FILE--
<?php

use Async\TimeoutException;

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/clients.php';

Database::servers(function (Database $db) {
    $db->table('doubted');
    [$proxy, $proxied] = $db->proxied();
    eachClient($proxied, function (Closure $connect) use ($proxy) {
        inTask(function () use ($connect, $proxy) {
            [$run] = $client = $connect();
            $proxy->loseReplyTo('into doubted');
            inDoubt(fn () => $run('insert into doubted (v) values (1)'));

            [$run] = $client = $connect();
            $run('begin');
            $run('insert into doubted (v) values (1)');
            $proxy->loseReplyTo('commit');
            inDoubt(fn () => $run('commit'));

            // Neither a read nor a write that the server rolls back is in doubt.
            foreach ([['select 1', 'select count(*) from doubted'], ['begin', 'insert into doubted (v) values (2)']] as [$first, $second]) {
                [$run] = $client = $connect();
                $run($first);
                $proxy->loseReplyTo('doubted');
                holds(throws(Exception::class, fn () => @$run($second))->getCode() !== '08007', $second);
            }
        });
    });
    same([2 * count(clients($db)), 1], $db->admin()->query('select count(*), max(v) from doubted')->fetch(PDO::FETCH_NUM));

    foreach ([PDO::ERRMODE_SILENT, PDO::ERRMODE_WARNING, PDO::ERRMODE_EXCEPTION] as $mode) {
        ($pdo = $proxied->pooled(1, [PDO::ATTR_ERRMODE => $mode]))->beginTransaction();
        $pdo->query('select 1');
        $proxy->loseReplyTo('COMMIT');
        inDoubt($pdo->commit(...));
        same(['08007', true, 1], [$pdo->errorCode(), $pdo->rollBack(), scalar($pdo, 'select 1')]);
    }

    // Nor is a write to a server that had gone before it.
    inTask(function () use ($db) {
        $db->kill($db->sessionOf($pdo = $db->plain()));
        delay(0.05);
        holds(throws(PDOException::class, fn () => @$pdo->exec('delete from doubted'))->getCode() !== '08007');
    });

    // On a silent network a read is interrupted at once, and a write after checkTimeout.
    ($pdo = $proxied->pooled(3, [PDO::ATTR_POOL_MIN => 3]))->getPool()->configure(min: 0, checkTimeout: slack(0.3));
    // Children of the transaction would ask on its connection whether they wait for its locks, and find it silent.
    $stalled = new Async\Deferred();
    $calls = array_map(fn (Closure $call) => spawn(fn () => [$stalled->await(), $call()]), [
        fn () => inDoubt(fn () => timeout(slack(0.02), fn () => $pdo->exec('delete from doubted'))),
        fn () => within(0.25, fn () => throws(TimeoutException::class, fn () => timeout(slack(0.02), fn () => $pdo->query('select 1')))),
    ]);
    $pdo->beginTransaction();
    $pdo->query('select 1');
    $proxy->stall();
    $stalled->complete();
    within(2, fn () => awaitAll(...$calls));
    within(2, fn () => inDoubt(fn () => timeout(slack(0.02), $pdo->commit(...))));
});
echo "ok\n";
?>
--EXPECT--
ok
