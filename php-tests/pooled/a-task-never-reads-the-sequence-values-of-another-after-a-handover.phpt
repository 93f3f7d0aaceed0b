--TEST--
A task never reads the sequence values of another after a handover
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->admin()->exec('drop sequence if exists theirs, ours; create sequence theirs cache 1000; create sequence ours cache 1000');
$pdo = $db->pooled(1);
foreach ([fn () => null, fn (PDO $pdo) => scalar($pdo, "select nextval('ours')")] as $first) {
    foreach ([fn (PDO $pdo) => scalar($pdo, "select currval('theirs')"), fn (PDO $pdo) => $pdo->lastInsertId('theirs')] as $ask) {
        $fails = fn (PDO $pdo) => [$first($pdo), throws(PDOException::class, fn () => $ask($pdo))];
        $fails($db->plain());
        inTask(scalar(...), $pdo, "select nextval('theirs')");
        inTask($fails, $pdo);
    }
}
$db->admin()->exec('drop sequence theirs, ours');
echo "ok\n";
?>
--EXPECT--
ok
