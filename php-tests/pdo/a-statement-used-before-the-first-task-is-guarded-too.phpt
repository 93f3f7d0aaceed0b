--TEST--
A statement used before the first task is guarded too
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$scripts = [
    '$statement->execute(["mine"]); other(); throws(PDOException::class, $statement->fetch(...), "Another task has executed");',
    '$statement->bindValue(1, "mine"); other(); throws(PDOException::class, $statement->execute(...), "Another task has bound");',
    '$statement->execute(["mine"]); $row = $statement->fetch(PDO::FETCH_LAZY); other(); throws(PDOException::class, fn () => $row->a, "Another task has executed");',
];
Database::all(function (Database $db) use ($scripts) {
    $start = '$statement = Database::named("' . $db->driver . '")->plain()->prepare("select cast(? as char(6)) as a");
        function other() { Async\await(Async\spawn(fn () => $GLOBALS["statement"]->execute(["theirs"]))); }';
    foreach ($scripts as $script) {
        same([0, 'done'], script("$start $script echo 'done';"));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
