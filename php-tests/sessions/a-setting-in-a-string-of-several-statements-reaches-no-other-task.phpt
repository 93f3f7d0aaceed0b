--TEST--
A setting in a string of several statements reaches no other task
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->admin()->exec('drop table if exists event');
    $set = $db->pick("set app.kept = 'a'", "set @kept = 'a'");
    $read = fn () => (string) scalar($pdo, $db->pick("select current_setting('app.kept', true)", 'select @kept'));
    $scripts = $db->pick([
        ['begin', "$set; savepoint q", 'rollback to q', 'commit'],
        ['begin', "$set; commit; begin", 'rollback'],
        ['begin', $set, 'commit; select 1 / 0'],
    ], [["create table event (i int); $set"]]);
    foreach ($scripts as $script) {
        inTask(function () use ($pdo, $script, $read) {
            foreach ($script as $sql) {
                str_contains($sql, '/ 0') ? throws(PDOException::class, fn () => $pdo->exec($sql), 'zero') : $pdo->exec($sql);
            }
            same(['a', 'a'], [$read(), inTask($read)], json_encode($script));
        });
        same('', inTask($read), json_encode($script));
    }
    $db->admin()->exec('drop table if exists event');
}));
echo "ok\n";
?>
--EXPECT--
ok
