--TEST--
Only the task that began a transaction can end it
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('kin_owned');
    $texts = ['commit', ' /* all */ ROLLBACK;', 'delete from kin_owned; commit', ...$db->pick(
        ['end', 'abort', 'commit and chain'],
        ['commit work', 'rollback and chain', 'truncate kin_owned', 'create table kin_implicit (v int)'],
        ['end transaction']
    )];
    $attempts = ['commit()' => $pdo->commit(...), 'rollBack()' => $pdo->rollBack(...), 'prepared' => fn () => $pdo->prepare('commit')->execute()]
        + array_combine($texts, array_map(fn ($sql) => fn () => $pdo->exec($sql), $texts));
    $pdo->beginTransaction();
    add($pdo, 'kin_owned', 1);
    foreach ($attempts as $name => $attempt) {
        inTask(fn () => [throws(PDOException::class, $attempt), holds($pdo->inTransaction(), $name)]);
        same([true, [1], []], [$pdo->inTransaction(), valuesIn($pdo, 'kin_owned'), valuesIn($db->admin(), 'kin_owned')], "after a child's $name");
    }
    throws(DomainException::class, fn () => inTask(fn () => [add($pdo, 'kin_owned', 2), throw new DomainException()]));
    $pdo->commit();
    same([1, 2], valuesIn($db->admin(), 'kin_owned'), 'neither does the end of a child');
}));
echo "ok\n";
?>
--EXPECT--
ok
