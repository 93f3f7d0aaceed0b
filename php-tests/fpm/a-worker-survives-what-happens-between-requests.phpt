--TEST--
A worker survives what happens between requests
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/helpers.inc';


$fpm = new Fpm(1, ['async_pool.max_kept' => 8]);
Database::servers(function (Database $shared) use ($fpm) {
    [$folder, $settings] = privateServer($shared->driver);
    $db = Database::named($shared->driver, $settings);
    makeKeptTable($db);
    $write = fn (array $parameters = []) => ask($fpm, $db, 'insert into kept_fpm (v) values (2)', $parameters);
    same($first = $write(), $write());
    $db->kill($first[1]);
    same(1, $write()[0], 'after a kill');

    $write(['TASKS' => 2]);
    controlServer($db->driver, 'stop', $folder);
    controlServer($db->driver, 'start', $folder);
    $db = Database::named($db->driver, $settings);
    same(1, $write(['TASKS' => 2])[0], 'after a restart');

    [$rows, $session] = ask($fpm, $db, $all = 'select * from kept_fpm where id = 1');
    $db->admin()->exec('alter table kept_fpm add w int');
    same([[[1, 0]], [[1, 0, null]]], [$rows, ask($fpm, $db, $all)[0]]);

    foreach (['+01:00', '+02:00', '+01:00'] as $zone) {
        $init = $db->pick("set timezone = '$zone'", "set time_zone = '$zone'");
        same([[$zone]], ask($fpm, $db, $db->pick('show timezone', 'select @@time_zone'), ['INIT' => $init])[0]);
    }

    $db->admin()->exec($db->pick("alter user app password 'rotated'", "alter user app identified by 'rotated'"));
    $db->password = 'rotated';
    [$outcome, $rotated] = $write(['PASSWORD' => 'rotated']);
    holds($outcome === 1 && $rotated !== $session, 'new credentials get a new session');

    for ($tenant = 1; $tenant <= 200; $tenant++) {
        $sessions[$tenant] = ask($fpm, new Database($db->driver, $db->dsn . $db->pick(";application_name=t$tenant", ";tenant=$tenant"), 'app', 'rotated'), 'select 1')[1];
    }
    same(200, count(array_unique(array_filter($sessions))));
    eventually(fn () => array_keys(array_intersect($sessions, $db->sessions())) === range(197, 200));

    $fpm->reload();
    eventually(fn () => !array_intersect($sessions, $db->sessions()));
    same([[1]], ask($fpm, $db, 'select 1')[0]);
});
echo "ok\n";
?>
--EXPECT--
ok
