--TEST--
The destructor of a statement that failed to prepare may use it
--FILE--
<?php

use function Async\await;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

final class Tidy extends PDOStatement
{
    public static int $closed = 0;

    public function __destruct()
    {
        self::$closed += (int) ($this->closeCursor() && $this->columnCount() === 0 && $this->fetch() === false);
    }
}

Database::all(function (Database $db) {
    Tidy::$closed = 0;
    $pdo = $db->pooled(1, [PDO::ATTR_STATEMENT_CLASS => [Tidy::class], PDO::ATTR_EMULATE_PREPARES => false, PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]);
    warnings(fn () => same(false, $pdo->query($db->pick('select :a, ?', 'selec 1', 'selec 1'))));
    same(1, Tidy::$closed);
    $pdo->beginTransaction();
    await(Async\daemon(fn () => throws(Async\TimeoutException::class, fn () => timeout(0.01, fn () => $pdo->query('select 1')))));
});
echo "ok\n";
?>
--EXPECT--
ok
