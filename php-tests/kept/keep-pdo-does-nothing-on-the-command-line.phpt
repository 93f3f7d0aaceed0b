--TEST--
keep_pdo does nothing on the command line
--FILE--
<?php

require __DIR__ . '/../support/init.php';

same('0', ini_set('async_pool.keep_pdo', 1));
Database::servers(fn (Database $db) => holds($db->sessionOf($db->plain()) !== $db->sessionOf($db->plain()), 'each PDO connects'));
echo "ok\n";
?>
--EXPECT--
ok
