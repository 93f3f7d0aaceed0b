--TEST--
Safety mysqli tasks take turns on one connection
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$link = $connect();
concurrently(6, function ($number) use ($db, $link) {
    same("$number", $link->query("select $number, sleep(0.005)")->fetch_column());
    $statement = $link->prepare('select ? + 0');
    $statement->execute([$number]);
    same($number, (int) $statement->get_result()->fetch_column());
    $result = $link->query("select $number from ({$db->series(3)}) s", MYSQLI_USE_RESULT);
    for ($rows = ''; $row = $result->fetch_row(); delay(0.002)) {
        $rows .= $row[0];
    }
    same("$number$number$number", $rows);
    $link->multi_query("select 1; select $number");
    $link->store_result();
    delay(0.002);
    $link->next_result();
    same("$number", $link->store_result()->fetch_column());
});
echo "ok\n";
?>
--EXPECT--
ok
