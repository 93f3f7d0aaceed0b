--TEST--
An init list that fails lends no connection
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    foreach ([PDO::ERRMODE_EXCEPTION, PDO::ERRMODE_SILENT] as $mode) {
        $db->admin()->exec('drop table if exists not_yet');
        $options = [PDO::ATTR_ERRMODE => $mode, PDO::ATTR_POOL_INIT => ['select 1', 'delete from not_yet', 'select 2']];
        [$pdo, $pool] = [$db->pooled(1, $options), $db->pool(1, $options)];
        throws(PDOException::class, fn () => $pdo->query('select 1'), 'not_yet');
        throws(PDOException::class, $pool->acquire(...), 'not_yet');
        same([0, 0], [count($pdo->getPool()), count($pool)]);
        $db->table('not_yet');
        same([1, 1], [scalar($pdo, 'select 1'), $pool->with(fn (PDO $lent) => scalar($lent, 'select 1'))]);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
