--TEST--
A child that begins a transaction on a pooled PDO gets one of its own
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::all(function (Database $db) {
    $db->table('kin_own');
    $pdo = $db->pooled(2);
    $own = function (int $value, string $end) use ($pdo) {
        $pdo->beginTransaction();
        same([7, false], [markOf($pdo), in_array(1, valuesIn($pdo, 'kin_own'))]);
        add($pdo, 'kin_own', $value);
        inTask(add(...), $pdo, 'kin_own', $value + 1);
        $pdo->$end();
    };
    setMark($pdo, 7);
    $pdo->beginTransaction();
    // SQLite has one writer at a time.
    $db->driver === 'sqlite' || add($pdo, 'kin_own', 1);
    inTask($own, 10, 'commit');
    same([10, 11], valuesIn($db->admin(), 'kin_own'), 'durable at once');
    inTask(inTask(...), $own, 20, 'rollBack');
    inTask(add(...), $pdo, 'kin_own', 2);
    $pdo->rollBack();
    same([10, 11], valuesIn($db->admin(), 'kin_own'));

    // A plain PDO has no second connection, so it throws as it does for a call.
    $plain = $db->plain();
    $plain->beginTransaction();
    add($plain, 'kin_own', 3);
    throws(PDOException::class, fn () => inTask($plain->beginTransaction(...)), 'already an active transaction');
    $plain->commit();
    same([3, 10, 11], valuesIn($db->admin(), 'kin_own'));
});
echo "ok\n";
?>
--EXPECT--
ok
