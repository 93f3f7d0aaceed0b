--TEST--
Binding a value leaves the rows of a running SQLite statement alone
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('sqlite', function (Database $db) {
    $db->table('letters', 'owner text');
    $db->admin()->exec("insert into letters (owner) values ('user-1'), ('user-1'), ('user-2'), ('user-1')");
    $name = fn (int $number) => "user-$number";
    $binders = [fn ($find) => $find->bindValue(1, $name(2)), fn ($find, $variable = null) => $find->bindParam(1, $variable)];
    foreach ([$db->pooled(), $db->plain()] as $pdo) {
        foreach ($binders as $bind) {
            $find = $pdo->prepare('select id from letters where owner = ?');
            $find->bindValue(1, $name(1));
            $find->execute();
            $lookalikes = await(spawn(fn () => $bind($find) ? array_map($name, [2, 2, 2, 2]) : []));
            same([4, [1, 2, 4]], [count($lookalikes), $find->fetchAll(PDO::FETCH_COLUMN)]);
        }
        $owner = $name(1);
        $find->bindParam(1, $owner);
        $find->execute();
        $owner = null;
        $lookalikes = array_map($name, [2, 2, 2, 2]);
        same([1, 2, 4], $find->fetchAll(PDO::FETCH_COLUMN));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
