--TEST--
A reset keeps what the MySQL handshake has set
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/logins.inc';

Database::each('mysql', function (Database $db) {
    $db->admin()->exec('create database if not exists cyrillic character set koi8r');
    $probe = "select @@sql_mode, @@character_set_database, @@collation_database, @@character_set_client, @@character_set_results, @@collation_connection";
    foreach (['', ';charset=utf8mb4'] as $charset) {
        $cyrillic = new Database('mysql', preg_replace('/dbname=\w+/', 'dbname=cyrillic', $db->dsn) . $charset, $db->user, $db->password);
        foreach (['set @unrelated = 1', "set names ascii, sql_mode = ''", 'use mysql'] as $change) {
            [[$mode, $databaseCharset]] = leavesANewSession($cyrillic, $change, $probe, [PDO::MYSQL_ATTR_IGNORE_SPACE => true]);
            same([true, 'koi8r'], [str_contains($mode, 'IGNORE_SPACE'), $databaseCharset]);
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
