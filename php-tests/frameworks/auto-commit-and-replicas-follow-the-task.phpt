--TEST--
A task's setAutoCommit() is its own, and after a child's write its parent reads from the primary
--FILE--
<?php

use function Async\{await, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/doctrine.inc';

Database::servers(function (Database $db) {
    $db->table('fw_entries');
    $shared = sharedConnection($db);
    $import = spawn(fn () => [$shared->setAutoCommit(false), $shared->insert('fw_entries', ['v' => 1]), delay(slack(0.2)), $shared->commit(), $shared->setAutoCommit(true)]);
    inTask(fn () => [delay(0.01), $shared->insert('fw_entries', ['v' => 2])]);
    same([[2], true], [$db->column('select v from fw_entries'), $shared->isAutoCommit()]);
    await($import);
    same([1, 2], $db->column('select v from fw_entries order by v'));

    [$replica, $proxied] = $db->proxied();
    $shared = sharedConnection($db, ['primary' => doctrineParameters($db), 'replica' => [doctrineParameters($proxied)]]);
    $usesReplica = fn () => $replica->tripsOf(fn () => $shared->fetchOne('select 1')) > 0;
    same([true, true, 4], [$usesReplica(), inTask($usesReplica), $shared->getNativeConnection()->getAttribute(PDO::ATTR_POOL_MAX)]);
    inTask(fn () => $shared->insert('fw_entries', ['v' => 3]));
    same([false, false], [$usesReplica(), inTask($usesReplica)]);
    $shared->close();
    same([true, true], [$usesReplica(), inTask($usesReplica)]);
    same(4, (int) $shared->transactional(fn () => [$shared->insert('fw_entries', ['v' => 4]), inTask(fn () => $shared->fetchOne('select max(v) from fw_entries'))][1]));
});
echo "ok\n";
?>
--EXPECT--
ok
