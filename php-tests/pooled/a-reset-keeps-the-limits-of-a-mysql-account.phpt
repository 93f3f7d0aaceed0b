--TEST--
A reset keeps the limits of a MySQL account
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/logins.inc';

Database::each('mysql', function (Database $db) {
    // Oracle's MySQL has no such limit, and must keep the one that it has.
    [$limit, $probe, $value] = $db->isMariadb() ? ['max_statement_time 7.5', 'select @@max_statement_time', 7.5] : ['max_user_connections 7', 'select @@max_user_connections', 7];
    $db->admin()->exec("drop user if exists limited; create user limited identified by 'limited' with $limit; grant select, create temporary tables on app.* to limited");
    $limited = new Database('mysql', $db->dsn, 'limited', 'limited');
    foreach (['create temporary table limits (v int)', 'use information_schema'] as $change) {
        same([[$value]], leavesANewSession($limited, $change, $probe));
    }
    same([$value, $value, $value], array_map(fn () => scalar($limited->kept(cache: 0), $probe), [1, 2, 3]));
    $db->admin()->exec('drop user limited');

    $db->admin()->exec("drop user if exists counted; create user counted identified by 'counted' with max_queries_per_hour 200; grant select on app.* to counted");
    $counted = new Database('mysql', $db->dsn, 'counted', 'counted');
    $pool = $counted->pool(1);
    foreach ([$pool->with(...), fn (Closure $body) => $body($counted->kept(1, cache: 0))] as $request) {
        $db->admin()->exec('flush user_resources');
        array_map(fn () => $request(fn (PDO $pdo) => $pdo->exec('do 1')), [1, 2, 3]);
        $request(fn (PDO $pdo) => [throws(PDOException::class, fn () => array_map(fn () => $pdo->exec('do 1'), range(1, 200)), '1226'), $db->admin()->exec('flush user_resources')]);
    }
    $db->admin()->exec('drop user counted');
});
echo "ok\n";
?>
--EXPECT--
ok
