--TEST--
An init list runs after the set-up of a framework
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(function (Database $db) {
    [$set, $get, $value] = $db->pick(["set lock_timeout = '7s'", 'show lock_timeout', '7s'], ['set @seven = 7', 'select @seven', 7], ['pragma cache_size = 7', 'pragma cache_size', 7]);
    foreach ([true, false] as $isDoctrine) {
        $app = new Framework($isDoctrine, $db, 'fw_list', 2, ['charset' => 'utf8'], [PDO::ATTR_POOL_INIT => ['select 1', $set]]);
        same([$value, $value], concurrently(2, fn () => $app->value($get)));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
