--TEST--
A reset keeps the time limit of a MariaDB account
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
});
echo "ok\n";
?>
--EXPECT--
ok
