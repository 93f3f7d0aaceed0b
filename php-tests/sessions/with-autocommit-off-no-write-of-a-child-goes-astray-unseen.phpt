--TEST--
With autocommit off, no write of a child goes astray unseen
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('mysql', function (Database $db) {
    $db->table('implicit');
    $pdo = $db->pooled();
    $pdo->exec('set autocommit = 0');
    foreach (['rollback' => [], 'commit' => [1]] as $ending => $kept) {
        inTask(add(...), $pdo, 'implicit', 1);
        $pdo->exec($ending);
        same($kept, valuesIn($db->admin(), 'implicit'), $ending);
    }
    foreach ([$db->pooled(options: [PDO::ATTR_AUTOCOMMIT => false]), $db->plain([PDO::ATTR_AUTOCOMMIT => false])] as $pdo) {
        throws(PDOException::class, fn () => inTask(add(...), $pdo, 'implicit', 2), 'Autocommit is off');
        same([1], inTask(valuesIn(...), $pdo, 'implicit'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
