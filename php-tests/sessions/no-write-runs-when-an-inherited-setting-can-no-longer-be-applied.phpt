--TEST--
No write runs when an inherited setting can no longer be applied
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    $cases = $db->pick(
        [['set role vanishing_role', 'drop role vanishing_role']],
        [['use vanishing_schema', 'drop schema vanishing_schema'], ['set role vanishing_role', 'drop role vanishing_role']]
    );
    $writes = [
        'exec' => fn (PDO $pdo) => $pdo->exec('insert into unwritten (v) values (1)'),
        'prepared' => fn (PDO $pdo) => add($pdo, 'unwritten', 1),
        'in a transaction' => fn (PDO $pdo) => [$pdo->beginTransaction(), add($pdo, 'unwritten', 1), $pdo->commit()],
        'again' => fn (PDO $pdo) => [outcome($pdo, 'select 1'), add($pdo, 'unwritten', 1)],
    ];
    $db->table('unwritten');
    foreach ($cases as [$change, $drop]) {
        onEachPool($db, function (PDO $pdo) use ($db, $change, $drop, $writes) {
            role($db, 'vanishing_role');
            schema($db, 'vanishing_schema');
            $db->driver === 'mysql' && $db->admin()->exec("grant vanishing_role to $db->user");
            // The write has a plan already.
            add($pdo, 'unwritten', 0);
            $children = inTask(fn () => [$pdo->exec($change), array_map(fn ($write) => heldBack(fn () => $write($pdo)), $writes)][1]);
            $pdo->exec('delete from unwritten');
            $db->admin()->exec($drop);
            foreach ($children as $name => $child) {
                throws(PDOException::class, $child, 'vanishing');
                same([], valuesIn($pdo, 'unwritten'), "$name after $drop");
            }
        });
    }
});
echo "ok\n";
?>
--EXPECT--
ok
