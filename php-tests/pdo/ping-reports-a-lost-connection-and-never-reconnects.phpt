--TEST--
Ping reports a lost connection and never reconnects
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    foreach ([PDO::ERRMODE_EXCEPTION, PDO::ERRMODE_WARNING, PDO::ERRMODE_SILENT] as $mode) {
        $pdo = $db->plain([PDO::ATTR_ERRMODE => $mode]);
        same(true, $pdo->ping());
        $db->kill($db->sessionOf($pdo));
        same([false, false], [$pdo->ping(), $pdo->ping()]);
        throws(PDOException::class, $pdo->resetSession(...));
    }
});
same(true, Database::named('sqlite')->plain()->ping());
echo "ok\n";
?>
--EXPECT--
ok
