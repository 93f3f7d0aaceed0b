--TEST--
A SET inside a transaction leaves its isolation level open, and other tasks get the earlier value back, also after a SET LOCAL
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('pgsql', function (Database $db) {
    $origins = ['lock_timeout' => '7s', 'app.tenant' => "Zoë's"];
    $init = array_map(fn ($name) => "set $name = {$db->admin()->quote($origins[$name])}", array_keys($origins));
    $makers = [
        'a plain PDO' => fn () => [$db->plain(), ['lock_timeout' => '0', 'app.tenant' => '']],
        'a pool with an init list' => fn () => [$db->pooled(1, [PDO::ATTR_POOL_INIT => $init]), $origins],
        'a pool' => fn () => [$db->pooled(1), ['lock_timeout' => '0', 'app.tenant' => '']],
    ];
    foreach ($makers as $kind => $make) {
        foreach (['lock_timeout', 'app.tenant'] as $name) {
            foreach ([['set'], ['set local'], ['set local', 'set'], ['set', 'set local']] as $verbs) {
                [$pdo, $before] = $make();
                $read = fn () => (string) scalar($pdo, "select current_setting('$name', true)");
                $what = "$name on $kind after " . implode(' and ', $verbs);
                inTask(function () use ($pdo, $name, $verbs, $read, $what) {
                    $pdo->beginTransaction();
                    array_map(fn ($verb) => $pdo->exec("$verb $name = '3s'"), $verbs);
                    $pdo->exec('set transaction isolation level serializable');
                    same(['3s', 'serializable'], [$read(), scalar($pdo, 'show transaction_isolation')], $what);
                    $pdo->commit();
                });
                same($before[$name], inTask($read), $what);
            }

            [$pdo, $before] = $make();
            $read = fn () => (string) scalar($pdo, "select current_setting('$name', true)");
            inTask(function () use ($pdo, $name, $before, $read, $kind) {
                $pdo->beginTransaction();
                $pdo->exec("set local $name = '3s'");
                inTask($pdo->exec(...), "set $name = '4s'");
                same('3s', $read(), "$name on $kind after a child's set");
                $pdo->commit();
                same($before[$name], $read(), "$name on $kind after the commit");
            });
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
