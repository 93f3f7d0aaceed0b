--TEST--
A pool of private SQLite databases is refused, unless it has only one
--EXTENSIONS--
pdo_sqlite
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

foreach (['sqlite::memory:', 'sqlite:', 'sqlite:file:own?mode=memory'] as $dsn) {
    throws(ValueError::class, fn () => Pool::pdo($dsn), 'its own copy');
    $pool = Pool::pdo($dsn, max: 1);
    $pool->with(fn (PDO $pdo) => $pdo->exec('create table numbers as select 7 as n'));
    same(7, $pool->with(fn (PDO $pdo) => scalar($pdo, 'select n from numbers')));
}
echo "ok\n";
?>
--EXPECT--
ok
