--TEST--
An init list runs in order on every connection and after every reset
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $init = [PDO::ATTR_POOL_INIT => [
        'create temporary table steps (n int)',
        'insert into steps values (1); ',
        'update steps set n = n * 10 -- a comment ends this one',
        'select n from steps',
        'update steps set n = n + 2',
    ]];
    $use = fn (PDO $pdo) => [scalar($pdo, 'select n from steps'), $pdo->exec('create temporary table dirt (v int)'), $pdo->exec('delete from steps'), delay(0.002)][0];
    foreach ([[], [PDO::ATTR_POOL_DEDICATED => true]] as $options) {
        $pdo = $db->pooled(2, $init + $options);
        same(array_fill(0, 6, 12), concurrently(6, fn () => $use($pdo)));
        same('2 0 0 2 0', stats($pdo->getPool()));
    }
    $pool = $db->pool(2, $init);
    same(array_fill(0, 6, 12), concurrently(6, fn () => $pool->with($use)));
});
echo "ok\n";
?>
--EXPECT--
ok
