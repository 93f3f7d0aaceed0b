--TEST--
Adapters refuse what they cannot pool
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

$doctrine = fn (array $params) => fn () => new Async\Bridge\Doctrine\Connections($params);
$laravel = fn (array $config) => fn () => new Async\Bridge\Laravel\Connections(['main' => $config]);
$sqlite = ['driver' => 'sqlite', 'database' => scratch() . '/db'];
throws(InvalidArgumentException::class, $doctrine(['driver' => 'sqlite3', 'memory' => true]), 'pdo_sqlite');
throws(InvalidArgumentException::class, $doctrine(['driver' => 'pdo_sqlite', 'wrapperClass' => Doctrine\DBAL\Connection::class]), 'TaskConnection');
throws(Exception::class, $doctrine(['driver' => 'pdo_sqlite', 'memory' => true]), 'vfs=memdb');
throws(InvalidArgumentException::class, $laravel(['driver' => 'other']), 'pgsql, mysql or sqlite');
throws(InvalidArgumentException::class, $laravel($sqlite + ['read' => []]), 'one host');
throws(PDOException::class, $laravel(['database' => ':memory:'] + $sqlite), 'vfs=memdb');
throws(InvalidArgumentException::class, fn () => $laravel($sqlite)()->connection('other'), '[other]');
echo "ok\n";
?>
--EXPECT--
ok
