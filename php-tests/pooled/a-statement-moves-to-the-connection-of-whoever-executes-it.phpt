--TEST--
A statement moves to the connection of whoever executes it
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('moved');
    foreach ([0, 4] as $cache) {
        $pdo = $db->pooled(3, [PDO::ATTR_EMULATE_PREPARES => false], $cache);
        $count = $pdo->prepare('select count(*) from moved where v >= :least');
        $count->bindParam('least', $least, PDO::PARAM_INT);
        $least = 1;
        $read = fn () => $count->execute() ? $count->fetchAll(PDO::FETCH_COLUMN) : null;
        for ($round = 0; $round < 3; $round++) {
            $pdo->beginTransaction();
            $pdo->exec('insert into moved (v) values (1)');
            same([[1], [0]], [$read(), Async\request($read)]);
            $pdo->rollBack();
        }

        $rows = await(spawn(fn () => $pdo->query($db->series(3))));
        same($db->driver === 'sqlite' ? 1 : 0, $pdo->getPool()->activeCount(), 'only rows still to come pin');
        $pdo->getPool()->retireAll();
        same(['n', [1, 2, 3]], [$rows->getColumnMeta(0)['name'], $rows->fetchAll(PDO::FETCH_COLUMN)]);
        same(0, $pdo->getPool()->activeCount());
    }
});
echo "ok\n";
?>
--EXPECT--
ok
