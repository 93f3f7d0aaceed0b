--TEST--
An observer that uses its pool leaves the task its transaction, id and error
--FILE--
<?php

use Async\PoolEvent;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('observed');
    $db->table('query_log');
    $db->admin()->exec('insert into query_log (v) ' . $db->series(40));
    $pdo = $db->pooled(2);
    $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_SILENT);
    $pdo->getPool()->observe(fn (PoolEvent $event) => $event->kind === 'query' && $pdo->exec('insert into query_log (v) values (0)'));
    $pdo->beginTransaction();
    $pdo->exec('insert into observed (v) values (1)');
    same('1', $pdo->lastInsertId());
    $pdo->rollBack();
    same([false, true], [$pdo->exec('nonsense'), $pdo->errorCode() !== '00000']);
    same([[], true], [$db->column('select v from observed'), count($db->column('select v from query_log where v = 0')) >= 4]);
    $pdo->getPool()->observe(null);
});

// Rows and results that come later are a further event, if they are slow or fail.
$listening = function (PDO $pdo, Closure $use) {
    $events = new ArrayObject();
    $pdo->getPool()->observe(fn (PoolEvent $event) => $event->kind === 'query' && $events[] = [$event->seconds >= 0.02, $event->error !== null]);
    inTask($use, $pdo);
    return (array) $events;
};
$pdo = new PDO('sqlite:' . scratch() . '/db', options: [PDO::ATTR_POOL_ENABLED => true]);
$count = 'with recursive n (v) as (select 1 union all select v + 1 from n where v < 600000) select v from n where v in (1, 600000)';
foreach ([fn ($pdo) => $pdo->query($count)->fetchAll(), fn ($pdo) => iterator_to_array($pdo->query($count))] as $use) {
    $events = $listening($pdo, $use);
    same([2, [true, false]], [count($events), end($events)]);
}
Database::each('mysql', function (Database $db) use ($listening) {
    $events = $listening($db->pooled(1), fn ($pdo) => throws(PDOException::class, $pdo->query('select 1; select nothing')->nextRowset(...)));
    same([false, true], array_column($events, 1));
});
echo "ok\n";
?>
--EXPECT--
ok
