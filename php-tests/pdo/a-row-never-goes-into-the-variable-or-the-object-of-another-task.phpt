--TEST--
A row never goes into the variable or the object of another task
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$targets = [
    fn (PDOStatement $statement, object $box) => $statement->bindColumn(1, $box->v),
    fn (PDOStatement $statement, object $box) => $statement->setFetchMode(PDO::FETCH_INTO, $box),
];
Database::all(function (Database $db) use ($targets) {
    foreach ([$db->plain(), $db->pooled()] as $pdo) {
        foreach ($targets as $target) {
            $statement = $pdo->prepare('select cast(? as char(3)) as v');
            $fetch = fn (string $word) => [$statement->execute([$word]), $statement->fetch(), $statement->closeCursor()];
            [$first, $second] = [new stdClass(), new stdClass()];
            $target($statement, $first);
            $fetch('one');
            await(spawn(fn () => throws(PDOException::class, fn () => $fetch('two'), 'bound columns or an object')));
            await(spawn(fn () => [$target($statement, $second), $fetch('two')]));
            throws(PDOException::class, fn () => $fetch('one'), 'bound columns or an object');
            same(['one', 'two'], [$first->v, $second->v]);
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
