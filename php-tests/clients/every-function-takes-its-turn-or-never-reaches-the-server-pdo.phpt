--TEST--
Every function takes its turn or never reaches the server: PDO
--EXTENSIONS--
pdo_pgsql
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

require __DIR__ . '/turns.inc';

$pgsql = 'copyFromArray copyFromFile copyToArray copyToFile getNotify getPid lobCreate lobOpen lobUnlink';
[$takesItsTurn, $neverReaches] = classify(
    [...namesOf('pdo'), ...namesOf('pdo_pgsql')],
    [
        ...words('beginTransaction commit rollBack exec query prepare quote lastInsertId getAttribute setAttribute', 'PDO::'),
        ...words('ping resetSession', 'PDO::', 'Pdo\Pgsql::'),
        ...words('execute getColumnMeta', 'PDOStatement::'),
    ],
    [
        ...words('pdo_drivers PDO::getAvailableDrivers PDO::getPool Pdo\Pgsql::getPool PDO::errorCode PDO::errorInfo PDO::inTransaction'),
        ...words('bindColumn bindParam bindValue columnCount errorCode errorInfo getAttribute rowCount setAttribute setFetchMode getIterator', 'PDOStatement::'),
        // Not while the whole result has arrived. Otherwise the statement keeps the turn until its last row.
        ...words('fetch fetchAll fetchColumn fetchObject nextRowset closeCursor debugDumpParams', 'PDOStatement::'),
    ],
    // Wrapped, and tested by themselves.
    [...words('PDO::__construct PDO::connect'), ...words("$pgsql escapeIdentifier setNoticeCallback", 'Pdo\Pgsql::')],
);

[$proxy, $database] = Database::named('pgsql')->proxied();
$db = class_exists(Pdo\Pgsql::class) ? PDO::connect($database->dsn, $database->user, $database->password) : $database->plain();
$statement = fn () => $db->query('select relname from pg_class limit 1');
[$statements, $last] = [array_map($statement, $neverReaches), $statement()];
$holder = spawn(function () use ($db, &$hasBegun) {
    $hasBegun = $db->beginTransaction();
    delay(100);
});
eventually(function () use (&$hasBegun) {
    return $hasBegun;
});
ob_start();
foreach ($neverReaches as $key => $name) {
    noneReaches([$name], [$db, $statements[$key]], fn () => $proxy->counts()['trips']);
}
ob_end_clean();
allWait($takesItsTurn, [$db, $last], $holder->cancel(...));
echo "ok\n";
?>
--EXPECT--
ok
