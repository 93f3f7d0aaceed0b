<?php

// A request that runs SQL on a kept connection, and prints the outcome and the session.

require __DIR__ . '/../support/init.php';

$db = new Database(strstr($_SERVER['DSN'], ':', true), $_SERVER['DSN']);
$pdo = isset($_SERVER['PLAIN']) ? (new Database($db->driver, $db->dsn, $_SERVER['LOGIN'], $_SERVER['PASSWORD']))->plainKept() : $db->kept(2, [
    PDO::ATTR_EMULATE_PREPARES => false,
    PDO::ATTR_POOL_CREDENTIALS => fn () => [$_SERVER['LOGIN'], $_SERVER['PASSWORD']],
    PDO::ATTR_POOL_INIT => array_filter([$_SERVER['INIT'] ?? '']),
]);
$outcomes = concurrently((int) ($_SERVER['TASKS'] ?? 1), fn () => [outcome($pdo, $_SERVER['SQL']), $db->sessionOf($pdo)]);
echo json_encode($outcomes[0]);
