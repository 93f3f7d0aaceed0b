--TEST--
Pools leave a demoted primary that still answers
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$primaryFolder, $settings] = privateServer('pgsql');
$primary = Database::named('pgsql', $settings);
$primary->table('writes');
[$standbyFolder, $settings] = privateServer('pgsql', $primaryFolder);
$standby = Database::named('pgsql', $settings);
$dsn = "pgsql:host=127.0.0.1,127.0.0.1;port={$primary->port()},{$standby->port()};dbname=postgres;sslmode=disable;target_session_attrs=read-write";
$db = new Database('pgsql', $dsn, $primary->user, $primary->password);
[$explicit, $pdo] = [$db->pool(3), $db->pooled(3)];
foreach ([$explicit, $pdo->getPool()] as $pool) {
    array_map($pool->release(...), [$pool->acquire(), $pool->acquire(), $pool->acquire()]);
}
$primary->admin()->exec('alter system set default_transaction_read_only = on');
$primary->admin()->exec('select pg_reload_conf()');
controlServer('pgsql', 'promote', $standbyFolder);

// A script that never waits for anything else moves on too.
$insert = fn (PDO $pdo) => scalar($pdo, 'insert into writes (v) values (1) returning inet_server_port()');
foreach ([fn () => $explicit->with($insert), fn () => $insert($pdo)] as $write) {
    throws(PDOException::class, $write, '25006');
    same($standby->port(), $write());
}
echo "ok\n";
?>
--EXPECT--
ok
