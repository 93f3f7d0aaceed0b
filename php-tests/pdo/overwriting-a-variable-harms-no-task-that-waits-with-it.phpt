--TEST--
Overwriting a variable harms no task that waits with it
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

final class Tagged extends PDOStatement
{
    protected function __construct(public string $tag)
    {
    }
}

$db = Database::named('pgsql');

// Looking a driver's method up has to connect.
$pdo = $db->pooled();
spawn(fn () => $GLOBALS['pdo'] = null);
try {
    $pdo->pgsqlGetPid();
} catch (PDOException $failure) {
}
holds(str_contains($failure->getMessage(), 'has been destroyed'));

// A loop has to wait for its turn.
$statement = $db->plain()->prepare("select 'row', pg_sleep(0.05)");
spawn(function () use (&$statement) {
    $statement->execute();
    $statement = null;
});
suspend();
foreach ($statement as $row) {
}
same('row', $row[0]);

// prepare() has to wait for a connection.
$pdo = $db->pooled(1);
$pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [Tagged::class, [$first = uniqid()]]);
$pdo->beginTransaction();
$task = spawn(fn () => $pdo->prepare('select 1')->tag);
delay(0.02);
$pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [Tagged::class, [uniqid()]]);
$others = array_map(fn () => [uniqid()], range(1, 20));
$pdo->commit();
same($first, await($task));
echo "ok\n";
?>
--EXPECT--
ok
