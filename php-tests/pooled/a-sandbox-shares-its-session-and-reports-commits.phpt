--TEST--
A sandbox has one session for all tasks, and reports every commit that it could not stop
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('sandboxed');
    $pdo = $db->pooled();
    $open = fn (bool $isOn = true) => $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, $isOn);
    $open();
    $pdo->exec('create temporary table scratch (v int)');
    $pdo->exec($db->pick("set time zone 'UTC'", 'set foreign_key_checks = 0', 'pragma defer_foreign_keys = on'));
    concurrently(2, fn () => [$pdo->exec('insert into scratch values (1)'), $pdo->exec('insert into scratch values (2)')]);
    same(6, (int) scalar($pdo, 'select sum(v) from scratch'));

    $routine = $db->pick('create function sandboxed() returns int begin atomic select 1; end', null, 'create trigger t after insert on sandboxed begin select case when 1 then 2 end; end');
    foreach ($db->pick(["$routine; commit", 'create temp table t (begin int); commit'], ['analyze table sandboxed', 'FLUSH tables'], ["$routine; commit; begin"]) as $sql) {
        throws(PDOException::class, fn () => $pdo->exec($sql), 'would end the transaction');
    }
    $routine && $pdo->exec($routine);
    $open(false);
});
Database::each('mysql', function (Database $db) {
    $db->admin()->exec('drop procedure if exists restarts');
    $db->admin()->exec('create procedure restarts() start transaction');
    $pdo = $db->pooled();
    $open = fn (bool $isOn = true) => $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, $isOn);
    $open();
    $pdo->exec('call restarts()');
    throws(PDOException::class, fn () => $open(false), 'may stay');
    $open();
    $pdo->beginTransaction();
    $pdo->exec('/*!50000 commit */');
    throws(PDOException::class, fn () => $pdo->exec('insert into sandboxed (v) values (1)'), 'has ended');
    throws(PDOException::class, fn () => $open(false), 'may stay');
    same([[], 1], [$db->column('select v from sandboxed'), scalar($pdo, 'select 1')]);
});
echo "ok\n";
?>
--EXPECT--
ok
