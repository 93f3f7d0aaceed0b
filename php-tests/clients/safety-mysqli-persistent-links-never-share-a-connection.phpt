--TEST--
Safety mysqli persistent links never share a connection
--EXTENSIONS--
mysqli
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('p:127.0.0.1', $db->user, $db->password, 'app', $db->port());
for ($round = 0; $round < 2; $round++) {
    $sessions = concurrently(3, fn () => $connect()->query('select connection_id(), sleep(' . slack(0.03) . ')')->fetch_column());
    same(3, count(array_unique($sessions)));
}
echo "ok\n";
?>
--EXPECT--
ok
