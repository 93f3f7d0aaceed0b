--TEST--
Safety mysqli no call gets a cancelled reply
--EXTENSIONS--
mysqli
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
foreach ([MYSQLI_REPORT_OFF, MYSQLI_REPORT_ERROR | MYSQLI_REPORT_STRICT] as $mode) {
    mysqli_report($mode);
    $link = $connect();
    $statement = $link->prepare('select 1');
    throws(TimeoutException::class, fn () => timeout(0.05, fn () => $link->query("select 'cancelled', sleep(1)")));
    mysqli_report(MYSQLI_REPORT_ERROR | MYSQLI_REPORT_STRICT);
    throws(mysqli_sql_exception::class, fn () => $link->query("select 'next'"));
    throws(mysqli_sql_exception::class, fn () => $statement->execute());
}
echo "ok\n";
?>
--EXPECT--
ok
