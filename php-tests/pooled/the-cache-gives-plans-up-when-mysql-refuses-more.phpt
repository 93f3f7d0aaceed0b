--TEST--
The cache gives plans up when MySQL refuses more
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $db->admin()->exec('set global max_prepared_stmt_count = 20');
    try {
        $fill = fn (PDO $pdo, int $count) => array_map(fn (int $number) => same([[$number]], outcome($pdo, "select $number + 0 where ? = 1", '1')), range(1, $count));
        $pdo = $db->pooled(1, cache: 100);
        array_map(fn () => $fill($pdo, 50), [1, 2, 3]);
        $pdo = null;

        // Another connection of the process has them all, be it in use or kept.
        foreach ([true, false] as $isInUse) {
            eventually(fn () => $db->column("select variable_value from {$db->statusSchema()}.global_status where variable_name = 'prepared_stmt_count'") == [0]);
            $fill($other = $db->kept($isInUse ? 0 : 1, cache: 100), 20);
            $other = $isInUse ? $other : null;
            $fill($db->pooled(1, [PDO::ATTR_EMULATE_PREPARES => false]), 1);
            $other = null;
        }

        $db->admin()->exec('set global max_prepared_stmt_count = 0');
        throws(PDOException::class, fn () => $db->pooled(1, cache: 8)->prepare('select 1'), 'max_prepared_stmt_count');
    } finally {
        $db->admin()->exec('set global max_prepared_stmt_count = default');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
