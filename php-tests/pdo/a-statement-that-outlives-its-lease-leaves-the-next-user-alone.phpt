--TEST--
A statement that outlives its lease leaves the next user alone
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('outlived');
    $pool = $db->pool(1, [PDO::ATTR_EMULATE_PREPARES => false]);
    $old = $pool->with(fn (PDO $pdo) => $pdo->query($db->series(3)));
    $pool->with(function (PDO $pdo) use ($db, &$old) {
        $pdo->beginTransaction();
        $insert = $pdo->prepare('insert into outlived (v) values (1)');
        $insert->execute();
        $db->driver === 'sqlite' ? throws(PDOException::class, $old->fetch(...), 'reset') : same([1, 2, 3], $old->fetchAll(PDO::FETCH_COLUMN));
        throws(PDOException::class, $old->execute(...), 'reset');
        $old = null;
        $insert->execute();
        $pdo->commit();
    });
    same([1, 1], $db->column('select v from outlived'));
});
Database::each('mysql', function (Database $db) {
    $pool = $db->pool(1, [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false]);
    $old = $pool->with(fn (PDO $pdo) => $pdo->query($db->series(10000)));
    $pool->with(function (PDO $pdo) use (&$old) {
        $several = $pdo->query('select 1; select 2');
        throws(PDOException::class, $old->fetch(...), 'reset');
        $old = null;
        same([[1], true, [2]], [$several->fetchAll(PDO::FETCH_COLUMN), $several->nextRowset(), $several->fetchAll(PDO::FETCH_COLUMN)]);
    });
    same('1 0 0 1 0', stats($pool));
});
echo "ok\n";
?>
--EXPECT--
ok
