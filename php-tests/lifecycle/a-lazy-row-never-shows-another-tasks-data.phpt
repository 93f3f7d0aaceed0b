--TEST--
A lazy row never shows another tasks data
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $database) {
    foreach ([$database->plain(), $database->pooled()] as $db) {
        $statement = $db->prepare('select cast(? as char(4)) as v');
        $statement->execute(['mine']);
        $row = $statement->fetch(PDO::FETCH_LAZY);
        same('mine', $row->v);
        await(spawn(fn () => [$statement->execute(['your']), $statement->fetch()]));
        throws(PDOException::class, fn () => $row->v, 'Another task has executed');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
