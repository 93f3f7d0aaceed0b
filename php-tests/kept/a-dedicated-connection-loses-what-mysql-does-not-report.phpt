--TEST--
A dedicated connection loses what MySQL does not report
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $db->admin()->exec('drop function if exists kept_locking');
    $db->admin()->exec("create function kept_locking() returns int no sql return get_lock('kept_unseen', 0)");
    $request = fn (string $sql) => [scalar($pdo = $db->kept(1, [PDO::ATTR_POOL_DEDICATED => true]), $sql), $db->sessionOf($pdo)];
    $first = $request('select kept_locking()');
    eventually(fn () => $db->column("select is_free_lock('kept_unseen')") === [1]);
    same($first, $request('select 1'));
    $db->admin()->exec('drop function kept_locking');
});
echo "ok\n";
?>
--EXPECT--
ok
