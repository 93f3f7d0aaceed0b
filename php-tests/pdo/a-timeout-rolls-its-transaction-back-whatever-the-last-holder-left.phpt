--TEST--
A timeout rolls its transaction back whatever the last holder left
--FILE--
<?php

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('interrupted');
    $endings = [
        'nothing' => fn () => null,
        'a transaction and an exception' => fn (PDO $pdo) => [$pdo->beginTransaction(), throw new DomainException()],
        'a transaction' => fn (PDO $pdo) => $pdo->beginTransaction(),
        'a raw transaction' => fn (PDO $pdo) => $pdo->exec('begin'),
        'a reset transaction' => fn (PDO $pdo) => [$pdo->beginTransaction(), $pdo->resetSession()],
    ];
    foreach ($endings as $left => $ending) {
        $db->admin()->exec('delete from interrupted');
        $pool = $db->pool(1);
        try {
            $pool->with($ending);
        } catch (DomainException) {
        }
        $pool->with(function (PDO $pdo) use ($left) {
            $stall = fn () => [$pdo->beginTransaction(), $pdo->exec('insert into interrupted (v) values (1)'), delay(20)];
            throws(Async\TimeoutException::class, fn () => timeout(slack(0.15), $stall));
            $pdo->exec('insert into interrupted (v) values (2)');
            same(false, $pdo->inTransaction(), "after $left");
        });
        same([2], $db->column('select v from interrupted'), "after $left");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
