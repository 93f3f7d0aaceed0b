--TEST--
Mysqli a cancelled query stops on the server
--EXTENSIONS--
mysqli
pdo_mysql
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$link = $connect();
throws(TimeoutException::class, fn () => timeout(0.1, fn () => $link->query('select sleep(6) as clients_cancelled')));
eventually(fn () => $db->running('clients_cancelled') === 0, 2.0);
echo "ok\n";
?>
--EXPECT--
ok
