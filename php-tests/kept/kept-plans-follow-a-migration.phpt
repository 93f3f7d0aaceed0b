--TEST--
Kept plans follow a migration
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('kept_rows');
    $native = [PDO::ATTR_EMULATE_PREPARES => false];
    $run = fn (string $sql, ...$values) => outcome($db->kept(2, $native), $sql, ...$values);
    $run('insert into kept_rows (v) values (?)', '7');
    array_map(fn () => same([[1, 7]], $run('select * from kept_rows where id = ?', 1)), range(1, 12));
    $db->admin()->exec($db->pick('alter table kept_rows alter v type text, add w int', 'alter table kept_rows modify v text, add w int'));
    $run('insert into kept_rows (v) values (?)', '007');
    same([[2, '007', null]], $run('select * from kept_rows where id = ?', 2));
    $run('alter table kept_rows drop w');
    same([[2, '007']], $run('select * from kept_rows where id = ?', 2));
});
echo "ok\n";
?>
--EXPECT--
ok
