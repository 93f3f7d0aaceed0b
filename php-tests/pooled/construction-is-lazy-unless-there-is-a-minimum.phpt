--TEST--
Construction is lazy unless there is a minimum
--FILE--
<?php

use Async\Pool;

use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->password = 'wrong';
    $pdo = $db->pooled(options: [PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]);
    same([false, '00000', ['00000', null, null], $db->driver], [$pdo->inTransaction(), $pdo->errorCode(), $pdo->errorInfo(), $pdo->getAttribute(PDO::ATTR_DRIVER_NAME)]);
    same('0 0 0 0 0', stats($pdo->getPool()));
    throws(PDOException::class, spawn(fn () => $pdo->query('select 1'))->await(...), $db->pick('password authentication failed', 'Access denied'));
    same(false, $pdo->ping());
    throws(PDOException::class, fn () => $db->pooled(options: [PDO::ATTR_POOL_MIN => 1]));
});
Database::all(function (Database $db) {
    $init = fn () => null;
    $pdo = $db->pooled(5, [PDO::ATTR_POOL_MIN => '2', PDO::ATTR_POOL_HEALTHCHECK_INTERVAL => 30, PDO::ATTR_POOL_INIT => $init], 64);
    same('2 0 0 2 0', stats($pdo->getPool()));
    $names = ['ENABLED', 'MIN', 'MAX', 'HEALTHCHECK_INTERVAL', 'STMT_CACHE_SIZE', 'INIT', 'CREDENTIALS'];
    same([true, 2, 5, 30, 64, $init, null], array_map(fn ($name) => $pdo->getAttribute(constant("PDO::ATTR_POOL_$name")), $names));
    same([PDO::class, PDOStatement::class, Pool::class], [get_class($pdo), get_class($pdo->query('select 1')), get_class($pdo->getPool())]);
    throws(PDOException::class, fn () => $pdo->setAttribute(PDO::ATTR_POOL_MAX, 3), 'configure()');
    throws(PDOException::class, fn () => $pdo->__construct('sqlite::memory:'), 'again');
});
echo "ok\n";
?>
--EXPECT--
ok
