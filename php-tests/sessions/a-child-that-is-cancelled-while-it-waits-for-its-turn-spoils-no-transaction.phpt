--TEST--
A child that is cancelled while it waits for its turn spoils no transaction
--FILE--
<?php

use function Async\{spawn, suspend};

require __DIR__ . '/sessions.inc';

Database::servers(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('kin_turns');
    add($holder = $db->plain(), 'kin_turns', 1);
    $holder->beginTransaction();
    $holder->exec('update kin_turns set v = 2 where id = 1');

    $pdo->beginTransaction();
    $blocked = spawn(fn () => $pdo->exec('update kin_turns set v = v * 10 where id = 1'));
    eventually(fn () => $db->running('v * 10') === 1);
    $waiting = spawn(add(...), $pdo, 'kin_turns', 3);
    suspend();
    $waiting->cancel();
    throws(Async\CancelledException::class, $waiting->await(...));
    $holder->commit();
    same([1, true], [$blocked->await(), $pdo->commit()]);
    same([20], valuesIn($db->admin(), 'kin_turns'));
}));
echo "ok\n";
?>
--EXPECT--
ok
