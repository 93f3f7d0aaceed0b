--TEST--
The middleware follows its parameters, and a failed connect has DBAL's type
--FILE--
<?php

use Async\Bridge\Doctrine\PooledMiddleware;
use Doctrine\DBAL\Configuration;
use Doctrine\DBAL\DriverManager;
use Doctrine\DBAL\Exception\ConnectionException;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/doctrine.inc';

$configuration = (new Configuration())->setMiddlewares([new PooledMiddleware()]);
[$first, $second] = [Database::named('sqlite'), Database::named('sqlite')];
$first->table('only_in_first');
$tables = fn (Database $db) => DriverManager::getConnection(doctrineParameters($db), $configuration)->fetchFirstColumn('select name from sqlite_master');
same([['only_in_first'], []], [$tables($first), $tables($second)]);

Database::servers(function (Database $db) {
    $closed = $db->onPort(freePort());
    throws(ConnectionException::class, fn () => sharedConnection($closed)->fetchOne('select 1'));
    throws(ConnectionException::class, fn () => sharedConnection($closed)->beginTransaction());
});
echo "ok\n";
?>
--EXPECT--
ok
