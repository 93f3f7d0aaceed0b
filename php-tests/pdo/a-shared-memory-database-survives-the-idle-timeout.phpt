--TEST--
A shared memory database survives the idle timeout
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

$dsn = 'sqlite:file:/kept?vfs=memdb';
foreach ([Pool::pdo("$dsn"), (new PDO(str_replace('kept', 'also', $dsn), options: [PDO::ATTR_POOL_ENABLED => true]))->getPool()] as $pool) {
    $pool->configure(idleTimeout: 0.01, healthcheckInterval: 0.01);
    $pool->with(fn (PDO $pdo) => $pdo->exec('create table t as select 5 as v'));
    eventually(fn () => count($pool) === 0);
    same(5, $pool->with(fn (PDO $pdo) => scalar($pdo, 'select v from t')));
}
echo "ok\n";
?>
--EXPECT--
ok
