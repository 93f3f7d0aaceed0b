--TEST--
Safety mysqli a link outlives its last variable while a task waits
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$link = new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$statement = $link->prepare("select 'own', sleep(0.1)");
$task = spawn(fn () => $statement->execute() ? $statement->get_result()->fetch_column() : null);
delay(0.02);
$weak = WeakReference::create($link);
unset($link);
same('own', await($task));
eventually(fn () => $weak->get() === null);
echo "ok\n";
?>
--EXPECT--
ok
