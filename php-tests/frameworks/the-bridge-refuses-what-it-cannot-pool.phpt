--TEST--
The bridge refuses what it cannot pool
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

$doctrine = fn (array $params) => fn () => Doctrine\DBAL\DriverManager::getConnection($params + ['wrapperClass' => Async\Bridge\Doctrine\SharedConnection::class])->fetchOne('select 1');
$laravel = fn (array $config, ?string $name = null) => fn () => laravelCapsule(['default' => $config + ['pool' => true]])->getConnection($name)->getPdo();
$sqlite = laravelConnection(Database::named('sqlite'));
throws(InvalidArgumentException::class, $doctrine(['driver' => 'sqlite3', 'memory' => true]), 'pdo_sqlite');
throws(Exception::class, $doctrine(['driver' => 'pdo_sqlite', 'memory' => true]), 'vfs=memdb');
throws(InvalidArgumentException::class, $laravel(['driver' => 'other'] + $sqlite), 'pgsql, mysql, mariadb or sqlite');
throws(PDOException::class, $laravel(['database' => ':memory:'] + $sqlite), 'vfs=memdb');
throws(InvalidArgumentException::class, $laravel($sqlite, 'other'), '[other]');
echo "ok\n";
?>
--EXPECT--
ok
