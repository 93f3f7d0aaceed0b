--TEST--
The statistics of mysqlnd count only the connections of the script
--EXTENSIONS--
mysqli
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$link = new mysqli('127.0.0.1', $db->user, $db->password, port: $db->port());
$counts = mysqli_get_client_stats();
same(['1', '0'], [$counts['active_connections'], $counts['active_persistent_connections']]);
echo "ok\n";
?>
--EXPECT--
ok
