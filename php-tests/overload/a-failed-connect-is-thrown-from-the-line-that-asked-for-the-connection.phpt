--TEST--
A failed connect is thrown from the line that asked for the connection
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $pdo = $db->onPort(freePort())->pooled();
    $failure = inTask(fn () => throws(PDOException::class, fn () => $pdo->query('select 1')));
    same([__FILE__, __LINE__ - 1], [$failure->getFile(), $failure->getLine()]);
    holds(in_array('query', array_column($failure->getTrace(), 'function'), true));
});
echo "ok\n";
?>
--EXPECT--
ok
