--TEST--
Safety mysqli iterating an unbuffered result keeps the turn
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$link = $connect();
concurrently(3, function ($number) use ($db, $link) {
    $count = 0;
    foreach ($link->query("select $number as n from ({$db->series(3)}) s", MYSQLI_USE_RESULT) as $row) {
        same("$number", $row['n']);
        delay(0.002);
        $count++;
    }
    same(3, $count);
});
$reader = spawn(fn () => [iterator_to_array($link->query('select 1', MYSQLI_USE_RESULT)), delay(20)]);
suspend();
same('2', timeout(slack(1), fn () => $link->query('select 2')->fetch_column()));
$reader->cancel();
echo "ok\n";
?>
--EXPECT--
ok
