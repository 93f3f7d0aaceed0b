--TEST--
Safety mysqli constructors and connects take turns
--EXTENSIONS--
mysqli
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$login = ['127.0.0.1', $db->user, $db->password, 'app', $db->port()];
$link = new mysqli(...$login);
same([0, 1, 2], concurrently(3, function ($number) use ($link) {
    $statement = new mysqli_stmt($link, "select $number");
    return $statement->execute() ? $statement->get_result()->fetch_column() : null;
}));
same(['0', '1', '2'], concurrently(3, fn ($number) => $link->real_query("select $number") ? (new mysqli_result($link))->fetch_column() : null));

foreach ([$link, new mysqli(), (new ReflectionClass('mysqli'))->newInstanceWithoutConstructor()] as $link) {
    $step = fn ($number) => $number % 2 ? $link->query("select $number, sleep(0.01)")->fetch_column() : $link->connect(...$login);
    same([true, '1', true, '3', true, '5'], concurrently(6, $step));
}
echo "ok\n";
?>
--EXPECT--
ok
