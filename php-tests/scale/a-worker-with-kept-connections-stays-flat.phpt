--TEST--
A worker with kept connections stays flat over 100,000 requests
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../fpm/helpers.inc';

$fpm = new Fpm();
$workers = $fpm->workers();
Database::servers(function (Database $shared) use ($fpm) {
    // Its own server has no other client's statements.
    $db = $shared->driver === 'mysql' ? Database::named('mysql', privateServer('mysql')[1]) : $shared;
    makeKeptTable($db);
    for ($number = 0; $number < 50_000; $number++) {
        same('ok', $fpm->request(__DIR__ . '/../fpm/load.inc', ['DSN' => $db->dsn, 'LOGIN' => $db->user, 'PASSWORD' => $db->password]));
        $warm = $number === 5_000 ? $fpm->usage() : $warm ?? null;
    }
    [$memory, $descriptors] = $fpm->usage();
    holds($memory < $warm[0] + 512 && $descriptors <= $warm[1] + 1, "from $warm[0] KiB and $warm[1] descriptors to $memory KiB and $descriptors");
    $statements = $db->driver === 'mysql'
        ? $db->admin()->query("show global status like 'Prepared_stmt_count'")->fetchColumn(1)
        : $fpm->request(__DIR__ . '/../fpm/load.inc', ['DSN' => $db->dsn, 'LOGIN' => $db->user, 'PASSWORD' => $db->password, 'COUNT' => 1]);
    holds(is_numeric($statements) && $statements <= 2 * 9, "$statements statements");
});
same($workers, $fpm->workers());
echo "ok\n";
?>
--EXPECT--
ok
