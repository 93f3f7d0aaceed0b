--TEST--
A write that returns rows is never lost silently
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('sqlite');
$insert = 'insert into returned (v) values (7) returning id';
$count = fn () => $db->column('select count(*) from returned where v = 7')[0];

// The commit comes when the statement goes, and has to wait for a reader.
foreach ([fn ($drop) => $drop(), withoutSwitching(...)] as $where) {
    $db->table('returned');
    $db->admin()->exec('insert into returned (v) values (0), (0)');
    $pdo = $db->pooled(3, [PDO::ATTR_TIMEOUT => 30]);
    $read = fn () => array_map(fn () => [$rows ??= $pdo->query('select * from returned'), $rows->fetch(), delay(0.03)][1], [1]);
    $write = function () use ($pdo, $insert, $where) {
        $statement = $pdo->query($insert);
        same(3, $statement->fetchColumn());
        $where(function () use (&$statement) {
            $statement = null;
        });
    };
    within(1.0, fn () => awaitAll(spawn($read), spawn($write)));
    eventually(fn () => $pdo->query('select count(*) from returned where v = 7')->fetchColumn() === 1);
}

// The reader never leaves.
$pdo = $db->pooled(3, [PDO::ATTR_TIMEOUT => 0]);
$rows = $db->plain()->query('select * from returned');
holds(str_contains(warnings(fn () => scalar($pdo, $insert))[0], 'rolled back: database is locked'));
holds(str_contains(warnings(fn () => $pdo->query($insert)->closeCursor())[0], 'rolled back: database is locked'));
unset($rows);

// On a shared connection, it is not part of another task's transaction.
$db->table('returned');
$pdo = $db->plain();
awaitAll(
    spawn(fn () => [$statement = $pdo->query($insert), $statement->fetchColumn(), delay(0.02)][1]),
    spawn(fn () => [$pdo->beginTransaction(), $pdo->exec('insert into returned (v) values (8)'), $pdo->rollBack()]),
);
same(1, $count());
echo "ok\n";
?>
--EXPECT--
ok
