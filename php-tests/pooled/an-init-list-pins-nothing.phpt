--TEST--
An init list pins nothing
--FILE--
<?php

use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    [$set, $get] = $db->pick(["set time zone 'Asia/Tokyo'", "select current_setting('timezone') = 'Asia/Tokyo'"], ["set time_zone = '+09:00'", "select @@time_zone = '+09:00'"], ['pragma foreign_keys = on', 'pragma foreign_keys']);
    foreach ([[[$set], true], [[], false]] as [$list, $isSet]) {
        $pdo = $db->pooled(1, [PDO::ATTR_POOL_INIT => $list]);
        same($isSet, (bool) scalar($pdo, $get));
        same($isSet, (bool) timeout(slack(3), fn () => inTask(scalar(...), $pdo, $get)));
        same('1 0 0 1 0', stats($pdo->getPool()));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
