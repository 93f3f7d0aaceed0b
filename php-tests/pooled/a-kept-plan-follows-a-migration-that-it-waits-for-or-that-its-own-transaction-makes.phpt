--TEST--
A kept plan follows a migration that it waits for, or that its own transaction makes
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$sql = 'select count(*) from waited a join waited b on b.id = a.id where a.id = 1 and a.v = ?';
$fresh = function () use ($db) {
    $db->table('waited');
    $db->admin()->exec('insert into waited (v) values (16777217)');
    return $db->pooled(1, cache: 8);
};

warmUp($pdo = $fresh(), $sql, 16777217);
holds(runsOfKeptPlan($pdo, $sql) > 0);
$db->admin()->exec('begin; alter table waited alter v type real');
$read = Async\spawn(outcome(...), $pdo, $sql, 16777217);
eventually(fn () => $db->column('select count(*) from pg_locks where not granted') === [1]);
$db->admin()->exec('commit');
same([[1]], Async\await($read));

// The plan is made in the transaction, or before it.
foreach ([false, true] as $isWarm) {
    $pdo = $fresh();
    $isWarm && warmUp($pdo, $sql, 16777217);
    $pdo->beginTransaction();
    warmUp($pdo, $sql, 16777217);
    holds(runsOfKeptPlan($pdo, $sql) > 0);
    $pdo->exec('alter table waited alter v type text');
    same([[0]], outcome($pdo, $sql, '016777217'));
    $pdo->rollBack();
    same([[1]], outcome($pdo, $sql, '016777217'));
}

// An error that is no migration's fails the transaction, as it would without the cache.
$pdo = $fresh();
warmUp($pdo, $sql, 1);
$pdo->exec('begin; savepoint own');
same(['error 22P02', 'error 25P02'], [outcome($pdo, $sql, 'word'), outcome($pdo, $sql, 1)]);
$pdo->exec('rollback to own');
same([[[0]], true], [outcome($pdo, $sql, 1), $pdo->commit()]);

// Neither does an inspection that fails harm it.
$db->admin()->exec('drop domain if exists needed; create domain needed as int not null');
$pdo->beginTransaction();
same([[[5]], true], [warmUp($pdo, 'select ?::needed', 5), $pdo->commit()]);
same([[[6]], [[0]]], [warmUp($pdo, 'select ?::needed + 1', 5), outcome($pdo, "select count(*) from pg_prepared_statements where statement like '%needed%'")]);
$db->admin()->exec('drop domain needed');
echo "ok\n";
?>
--EXPECT--
ok
