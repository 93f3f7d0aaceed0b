--TEST--
The option is checked, and changes nothing where there are no pipelines
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    throws(ValueError::class, fn () => $db->pipelined(depth: -1), 'PDO::ATTR_POOL_PIPELINE');
    throws(ValueError::class, fn () => $db->pipelined(depth: 1001), 'PDO::ATTR_POOL_PIPELINE above 1000');
    throws(ValueError::class, fn () => $db->pool(options: [PDO::ATTR_POOL_PIPELINE => 8]), 'only a pooled PDO');
    same([0, 0], [$db->pooled()->getAttribute(PDO::ATTR_POOL_PIPELINE), $db->plain()->getAttribute(PDO::ATTR_POOL_PIPELINE)]);
    $pdo = $db->pipelined();
    throws(PDOException::class, fn () => $pdo->setAttribute(PDO::ATTR_POOL_PIPELINE, 2), 'only be set in the constructor');
    same(range(0, 9), concurrently(10, fn (int $task) => scalar($pdo, "select $task")));
});
echo "ok\n";
?>
--EXPECT--
ok
