--TEST--
Pool options are honoured or refused
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    [$inits, $logins] = [0, 0];
    $pool = Pool::pdo($db->dsn, 'nobody', 'wrong', [
        PDO::ATTR_POOL_INIT => function (PDO $pdo) use (&$inits) {
            $pdo->exec('create temporary table ready (v int)');
            $inits++;
        },
        PDO::ATTR_POOL_CREDENTIALS => function () use (&$logins, $db) {
            $logins++;
            return [$db->user, $db->password];
        },
    ]);
    same([0, 10], [count($pool), $pool->metrics()['max']]);
    $pool->with(fn (PDO $pdo) => $pdo->exec('insert into ready values (1)'));
    same(0, $pool->with(fn (PDO $pdo) => scalar($pdo, 'select count(*) from ready')));
    same([3, 1], [$inits, $logins]);
});
$dsn = 'sqlite:file:/options?vfs=memdb';
throws(ValueError::class, fn () => Pool::pdo($dsn, max: 0), 'Argument #5 ($max) must be greater than or equal to 1');
throws(ValueError::class, fn () => Pool::pdo($dsn, options: [PDO::ATTR_PERSISTENT => true]), 'ATTR_PERSISTENT');
throws(ValueError::class, fn () => Pool::pdo($dsn, options: [PDO::ATTR_POOL_ENABLED => true]), 'ATTR_POOL_ENABLED');
throws(TypeError::class, fn () => Pool::pdo($dsn, options: [PDO::ATTR_POOL_INIT => 'nope']), 'ATTR_POOL_INIT');
throws(TypeError::class, Pool::pdo($dsn, options: [PDO::ATTR_POOL_CREDENTIALS => fn () => 'me'])->acquire(...), 'ATTR_POOL_CREDENTIALS');
throws(PDOException::class, Pool::pdo('nothing:here')->acquire(...), 'could not find driver');
echo "ok\n";
?>
--EXPECT--
ok
