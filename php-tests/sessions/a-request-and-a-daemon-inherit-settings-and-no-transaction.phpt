--TEST--
A request and a daemon inherit settings and no transaction
--FILE--
<?php

use function Async\{daemon, request};

require __DIR__ . '/sessions.inc';

Database::all(function (Database $db) {
    onEachPdo($db, function (PDO $pdo) {
        setMark($pdo, 7);
        $look = fn () => [[markOf($pdo), inTask(markOf(...), $pdo)], setMark($pdo, 8)][0];
        same([[7, 7], [7, 7], 7], [request($look), daemon($look)->await(), markOf($pdo)]);
    });

    $db->table('apart');
    $pdo = $db->pooled(2);
    $apart = fn (int $value) => [$pdo->inTransaction(), inTask($pdo->inTransaction(...)), markOf($pdo), inTask(add(...), $pdo, 'apart', $value)];
    setMark($pdo, 7);
    $pdo->beginTransaction();
    same([false, false, 7, null], request(fn () => $apart(1)));
    same([false, false, 7, null], daemon($apart, 2)->await());
    same([false, false, 7, null], inTask(fn () => request(fn () => $apart(3))));
    add($pdo, 'apart', 4);
    $pdo->rollBack();
    same([1, 2, 3], valuesIn($db->admin(), 'apart'));

    // With one connection, a daemon has to wait for the end of the transaction.
    foreach ([$db->pooled(1), $db->plain()] as $pdo) {
        $db->table('apart');
        $pdo->beginTransaction();
        add($pdo, 'apart', 1);
        $started = new Async\Deferred();
        $daemon = daemon(fn () => [$started->complete($pdo->inTransaction()), add($pdo, 'apart', 2)]);
        same([false, [1]], [$started->await(), valuesIn($pdo, 'apart')]);
        $pdo->rollBack();
        $daemon->await();
        same([2], valuesIn($db->admin(), 'apart'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
