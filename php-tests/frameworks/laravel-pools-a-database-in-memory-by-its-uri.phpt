--TEST--
Laravel pools an SQLite database in memory by its URI
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

$connections = fn (string $name) => ['default' => ['driver' => 'sqlite', 'database' => "file:/$name?vfs=memdb", 'foreign_key_constraints' => true, 'pool' => true]];
foreach ([laravelCapsule($connections('capsule'))->getConnection(), laravelApplication($connections('provider'))['db']->connection()] as $connection) {
    $connection->statement('create table numbers as select 7 as v');
    $read = fn () => [Async\delay(0.01), (array) $connection->selectOne('select v, foreign_keys from numbers, pragma_foreign_keys')][1];
    same(array_fill(0, 2, ['v' => 7, 'foreign_keys' => 1]), concurrently(2, fn () => $connection->transaction($read)));
    same(2, count($connection->getPdo()->getPool()));
}
echo "ok\n";
?>
--EXPECT--
ok
