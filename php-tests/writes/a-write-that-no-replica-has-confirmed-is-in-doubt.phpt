--TEST--
A write that no replica has confirmed is in doubt
--FILE--
<?php

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

[, $settings] = privateServer('pgsql');
$db = Database::named('pgsql', $settings);
$db->table('unconfirmed');
$db->admin()->exec("alter system set synchronous_standby_names = 'absent'");
$db->admin()->query('select pg_reload_conf()');
eventually(fn () => scalar($db->plain(), 'show synchronous_standby_names') === 'absent');
delay(0.2);

foreach ([$db->plain(), $db->pooled(1, [PDO::ATTR_POOL_MIN => 1])] as $pdo) {
    $write = fn () => timeout(slack(0.2), fn () => $pdo->exec('insert into unconfirmed (v) values (1)'));
    same('08007', throws(PDOException::class, $write, 'before a replica had confirmed')->getCode());
}
same([2], $db->column('select count(*) from unconfirmed'));
echo "ok\n";
?>
--EXPECT--
ok
