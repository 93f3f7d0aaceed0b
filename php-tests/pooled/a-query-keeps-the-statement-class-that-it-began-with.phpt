--TEST--
A query keeps the statement class that it began with
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

final class Later extends PDOStatement
{
    private function __construct()
    {
        same(self::class, get_class($this));
    }
}

Database::servers(function (Database $db) {
    $pdo = $db->pooled();
    $task = spawn(fn () => [$pdo->query($db->sleep(0.01))::class, $pdo->query('select 1')::class]);
    suspend();
    $pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [Later::class]);
    same([PDOStatement::class, Later::class], await($task));
});
echo "ok\n";
?>
--EXPECT--
ok
