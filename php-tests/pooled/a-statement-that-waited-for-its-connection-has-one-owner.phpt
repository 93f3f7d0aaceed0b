--TEST--
A statement that has waited for its connection has one owner
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('owned', 'who varchar(5), v int');
    $db->admin()->exec("insert into owned (who, v) values ('a', 1), ('a', 2), ('b', 1), ('b', 2)");
    foreach ([$db->plain(), $db->pooled(1)] as $pdo) {
        [$statement, $hasRun] = [$pdo->prepare('select v from owned where who = ? order by v'), new Async\Channel(1)];
        $first = Async\spawn(function () use ($pdo, $statement, $hasRun) {
            $pdo->beginTransaction();
            scalar($pdo, 'select 1');
            $hasRun->recv();
            Async\delay(0.02);
            $statement->execute(['b']);
            $statement->fetch();
            $pdo->commit();
            $hasRun->recv();
            $pdo->inTransaction();
            throws(PDOException::class, $statement->fetch(...), 'Another task has executed');
        });
        inTask(function () use ($statement, $hasRun, $first) {
            Async\delay(slack(0.05));
            $hasRun->send(true);
            $statement->execute(['a']);
            $hasRun->send(true);
            $first->join();
            same([1, 2], $statement->fetchAll(PDO::FETCH_COLUMN));
        });
        Async\await($first);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
