--TEST--
A task that names the temporary table of an ancestor gets an exception
--FILE--
<?php

use function Async\request;

require __DIR__ . '/sessions.inc';

Database::all(function (Database $db) {
    $db->table('shadowed');
    $db->table('unshadowed');
    add($db->admin(), 'shadowed', 1);
    foreach ([0, 8] as $cache) {
        $pdo = $db->pooled(3, cache: $cache);
        same([[1], [1]], concurrently(2, fn () => valuesIn($pdo, 'shadowed')));
        $stranger = heldBack(fn () => valuesIn($pdo, 'shadowed'));
        inTask(function () use ($db, $pdo, $stranger) {
            $pdo->exec('create temporary table shadowed (v int)');
            add($pdo, 'shadowed', 2);
            $quoted = $db->pick('"shadowed"', '`shadowed`', '[Shadowed]');
            foreach (['select v from shadowed order by v', 'insert into shadowed (v) values (3)', "delete from $quoted", 'drop table shadowed'] as $sql) {
                $try = fn () => throws(PDOException::class, fn () => $pdo->query($sql), 'shadowed');
                [inTask($try), inTask(inTask(...), $try), request($try)];
            }
            same([[], [1], [2]], [inTask(valuesIn(...), $pdo, 'unshadowed'), $stranger(), valuesIn($pdo, 'shadowed')]);

            $pdo->exec('drop table shadowed');
            same([1], inTask(valuesIn(...), $pdo, 'shadowed'), 'once it is dropped');
        });
        same([1], valuesIn($pdo, 'shadowed'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
