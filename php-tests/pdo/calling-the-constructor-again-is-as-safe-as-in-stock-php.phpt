--TEST--
Calling the constructor again is as safe as in stock php
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$start = '$db = Database::named("pgsql");';
$scripts = [
    '$pdo = $db->plain([PDO::ATTR_CASE => PDO::CASE_LOWER]);
    throws(PDOException::class, fn () => $pdo->__construct("$db->dsn;dbname=missing", $db->user, $db->password, [PDO::ATTR_CASE => PDO::CASE_LOWER]));
    unset($pdo);',
    '$pdo = new PDO("sqlite::memory:");
    [$used, $unused] = [$pdo->prepare("select 1"), $pdo->prepare("select 2")];
    $pdo->__construct($db->dsn, $db->user, $db->password);
    same([3], concurrently(1, fn () => scalar($pdo, "select 3")));
    same([true, 1], [$used->execute(), $used->fetchColumn()]);
    unset($used, $unused);',
    '$pdo = $db->plain();
    same([null, 4], concurrently(2, fn ($number) => $number ? scalar($pdo, "select 4") : $pdo->__construct($db->dsn, $db->user, $db->password)));',
];
foreach ($scripts as $script) {
    same([0, 'done'], script("$start $script echo 'done';"));
}
echo "ok\n";
?>
--EXPECT--
ok
