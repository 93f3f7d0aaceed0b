--TEST--
The statements of a child throw after the rollback
--FILE--
<?php

use function Async\request;

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('kin_undone');
    $ends = ['rollBack()' => $pdo->rollBack(...), 'ROLLBACK' => fn () => $pdo->exec('rollback')];
    foreach ($ends + ['the end of its task' => fn () => null] as $name => $end) {
        $child = inTask(function () use ($pdo, $end, $name) {
            $name === 'ROLLBACK' ? $pdo->exec('begin') : $pdo->beginTransaction();
            $insert = $pdo->prepare('insert into kin_undone (v) values (?)');
            inTask($insert->execute(...), [1]);
            $child = heldBack(function () use ($pdo, $insert) {
                foreach ([fn () => $insert->execute([2]), fn () => add($pdo, 'kin_undone', 3), fn () => row($pdo, 'select 1')] as $statement) {
                    throws(PDOException::class, $statement);
                    throws(PDOException::class, fn () => inTask($statement));
                }
                return request(fn () => valuesIn($pdo, 'kin_undone'));
            });
            $end();
            return $child;
        });
        same([[], [], []], [$child(), inTask(valuesIn(...), $pdo, 'kin_undone'), valuesIn($db->admin(), 'kin_undone')], "after $name");
    }
}));
echo "ok\n";
?>
--EXPECT--
ok
