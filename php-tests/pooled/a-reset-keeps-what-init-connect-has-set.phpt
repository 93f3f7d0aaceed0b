--TEST--
A reset keeps what init_connect has set
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/logins.inc';

Database::each('mysql', function (Database $db) {
    // The server runs it only for users who are no administrators.
    $db->admin()->exec("create user if not exists modest identified by 'secret'; grant all on app.* to modest");
    atEnd(fn () => $db->admin()->exec("set global init_connect = ''"));
    $db->admin()->exec("set global init_connect = 'set time_zone = ''+05:00''; set @greeting = ''hello'''");
    $modest = new Database('mysql', $db->dsn, 'modest', 'secret');
    foreach (['set @unrelated = 1', "set time_zone = '+01:00', @greeting = 'bye'", 'use information_schema'] as $change) {
        same([['+05:00', 'hello']], leavesANewSession($modest, $change, 'select @@time_zone, @greeting'));
        same([['SYSTEM', null]], leavesANewSession($db, $change, 'select @@time_zone, @greeting'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
