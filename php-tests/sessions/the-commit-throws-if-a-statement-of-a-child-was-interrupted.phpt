--TEST--
The commit throws if a statement of a child was interrupted
--FILE--
<?php

use function Async\spawn;

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    $db->table('kin_doubted');
    [$proxy, $proxied] = $db->proxied();

    // The server has carried the write out, and its answer is lost.
    onEachPdo($proxied, function (PDO $pdo) use ($db, $proxy) {
        $pdo->beginTransaction();
        add($pdo, 'kin_doubted', 1);
        $proxy->loseReplyTo('values (2)');
        inTask(fn () => throws(PDOException::class, fn () => $pdo->exec('insert into kin_doubted (v) values (2)')));
        throws(PDOException::class, $pdo->commit(...));
        same([], valuesIn($db->admin(), 'kin_doubted'));
    });

    onEachPdo($db, function (PDO $pdo) use ($db) {
        $pdo->beginTransaction();
        add($pdo, 'kin_doubted', 1);
        $child = spawn(fn () => $pdo->exec("insert into kin_doubted (v) select 2 from ({$db->sleep(20)}) slept"));
        eventually(fn () => $db->running('slept') === 1);
        $child->cancel();
        throws(Async\CancelledException::class, $child->await(...));
        throws(PDOException::class, $pdo->commit(...));
        same([], valuesIn($db->admin(), 'kin_doubted'));
        eventually(fn () => $db->running('slept') === 0);
    });
});
echo "ok\n";
?>
--EXPECT--
ok
