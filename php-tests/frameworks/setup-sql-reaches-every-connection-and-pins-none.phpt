--TEST--
Setup sql reaches every connection and pins none
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(function (Database $db) {
    foreach ([true, false] as $isDoctrine) {
        $settings = ['charset' => 'latin1', 'timezone' => $db->pick('Asia/Tokyo', '+09:00'), 'schema' => 'pg_catalog', 'foreign_key_constraints' => true];
        $own = $db->pick("set lock_timeout = '7s'", 'set lock_wait_timeout = 7', 'pragma cache_size = 7');
        $app = new Framework($isDoctrine, $db, 'fw_setup', 2, $settings, [PDO::ATTR_POOL_INIT => fn (PDO $pdo) => $pdo->exec($own)]);
        $expected = $db->pick(
            ['show client_encoding' => 'LATIN1', 'show lock_timeout' => '7s'],
            ['select @@character_set_client' => 'latin1', 'select @@lock_wait_timeout' => 7],
            ['select * from pragma_cache_size' => 7]
        ) + ($isDoctrine ? [] : $db->pick(
            ['show timezone' => 'Asia/Tokyo', 'show search_path' => 'pg_catalog'],
            ['select @@time_zone' => '+09:00'],
            ['select * from pragma_foreign_keys' => 1]
        ));
        $check = fn () => same(array_values($expected), array_map($app->value(...), array_keys($expected)));
        $check();
        $checked = 0;
        // No task ends before all six have had one of the two connections.
        concurrently(6, function () use ($app, $check, &$checked) {
            $app->transaction(fn () => [delay(0.02), $check()]);
            $checked++;
            eventually(function () use (&$checked) {
                return $checked === 6;
            });
        });
        same('2 0 0 2 0', stats($app->pool()));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
