--TEST--
Safety mysqli destroying a statement leaves the waiting task alone
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$link = $connect();
[$dropped, $closed] = [$link->prepare('select 1'), $link->prepare('select 2')];
$task = spawn(fn () => $link->query("select 'own', sleep(0.1)")->fetch_column());
delay(0.02);
unset($dropped);
$closed->close();
same('own', await($task));
same('3', $link->query('select 3')->fetch_column());
echo "ok\n";
?>
--EXPECT--
ok
