--TEST--
Health checks keep the minimum and not the script
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $pdo = $db->pooled(4, [PDO::ATTR_POOL_MIN => 2, PDO::ATTR_POOL_HEALTHCHECK_INTERVAL => 0.02]);
    $db->kill($db->sessionOf($pdo));
    eventually(fn () => stats($pdo->getPool()) === '2 0 0 3 1');
    $script = '$pdo = Database::named("%s")->pooled(options: [PDO::ATTR_POOL_HEALTHCHECK_INTERVAL => 60]); echo scalar($pdo, "select 1");';
    same([0, '1'], within(3, fn () => script(sprintf($script, $db->driver))));
});
echo "ok\n";
?>
--EXPECT--
ok
