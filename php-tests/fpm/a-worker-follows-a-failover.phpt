--TEST--
A worker follows a failover
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/helpers.inc';


[$primaryFolder, $settings] = privateServer('pgsql');
makeKeptTable($primary = Database::named('pgsql', $settings));
[$standbyFolder, $settings] = privateServer('pgsql', $primaryFolder);
$standby = Database::named('pgsql', $settings);
$dsn = "pgsql:host=127.0.0.1,127.0.0.1;port={$primary->port()},{$standby->port()};dbname=postgres;sslmode=disable;target_session_attrs=read-write";
$db = new Database('pgsql', $dsn, $primary->user, $primary->password);
[$early, $late, $plain] = [new Fpm(), new Fpm(), new Fpm()];
$write = fn (Fpm $fpm, int $tasks) => ask($fpm, $db, 'insert into kept_fpm (v) values (2) returning inet_server_port()', ['TASKS' => $tasks] + ($fpm === $plain ? ['PLAIN' => 1] : []))[0];
same(array_fill(0, 3, [[$primary->port()]]), [$write($early, 2), $write($late, 2), $write($plain, 1)]);

$primary->admin()->exec('alter system set default_transaction_read_only = on');
$primary->admin()->exec('select pg_reload_conf()');
controlServer('pgsql', 'promote', $standbyFolder);
same(['error 25006', [[$standby->port()]]], [$write($early, 1), $write($early, 1)]);
same(['error 25006', [[$standby->port()]]], [$write($plain, 1), $write($plain, 1)]);
controlServer('pgsql', 'stop', $primaryFolder);
same([[$standby->port()]], $write($late, 1));
echo "ok\n";
?>
--EXPECT--
ok
