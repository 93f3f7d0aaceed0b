--TEST--
A kept connection needs no connect and no prepare
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('kept_rows');
    $db->admin()->exec('insert into kept_rows (v) values (10), (20)');
    [$proxy, $proxied] = $db->proxied();
    foreach ([[], [PDO::ATTR_POOL_INIT => [$db->pick("set time zone 'UTC' -- why", "set time_zone = '+00:00' -- why")]]] as $options) {
        $request = function () use ($proxied, $options) {
            $pdo = $proxied->kept(2, $options + [PDO::ATTR_EMULATE_PREPARES => false, PDO::ATTR_ERRMODE => PDO::ERRMODE_EXCEPTION]);
            same([[10]], outcome($pdo, 'select v from kept_rows where id = ?', 1));
            same([[2]], outcome($pdo, 'select id from kept_rows where v = ?', 20));
            return $pdo->getPool()->metrics();
        };
        array_map($request, range(1, 4));
        $before = $request();
        delay(0.05);
        $counts = $proxy->counts();
        $after = $request();
        delay(0.05);
        // Nobody waits for the third, which cleans the session.
        same($counts['trips'] + 3, $proxy->counts()['trips']);
        same($counts['connections'], $proxy->counts()['connections']);
        same(['hits' => 2, 'misses' => 0, 'evictions' => 0], $after['statementCache']);
        same($before['kept']['reused'] + 1, $after['kept']['reused']);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
