--TEST--
Mysqli calls yield
--EXTENSIONS--
mysqli
pdo_mysql
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
yields(fn ($seconds) => same('0', $connect()->query("select sleep($seconds)")->fetch_column()));
yields(fn ($seconds) => same(['0'], mysqli_fetch_row(mysqli_query($link = $connect(), "select sleep($seconds)", MYSQLI_USE_RESULT))));
yields(fn ($seconds) => same(0, $connect()->execute_query('select sleep(?)', [$seconds])->fetch_column()));
yields(function ($seconds) use ($connect) {
    $link = $connect();
    $statement = $link->prepare('select sleep(?)');
    $statement->execute([$seconds]);
    same([0], $statement->get_result()->fetch_row());
});
echo "ok\n";
?>
--EXPECT--
ok
