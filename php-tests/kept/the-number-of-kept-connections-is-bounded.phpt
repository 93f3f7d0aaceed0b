--TEST--
The number of kept connections is bounded
--INI--
async_pool.max_kept=3
--FILE--
<?php

require __DIR__ . '/../support/init.php';

same(['idle' => 0, 'reused' => 0, 'dropped' => 0], (new Async\Pool(fn () => new stdClass(), 1))->metrics()['kept']);
Database::servers(function (Database $db) {
    $idle = fn () => $db->pooled()->getPool()->metrics()['kept']['idle'];
    $pdo = $db->kept(2);
    concurrently(5, fn () => scalar($pdo, $db->sleep(0.05)));
    same([5, 2], [$pdo->getPool()->stats()['created'], $pdo->getAttribute(PDO::ATTR_POOL_KEEP)]);
    $pdo = null;
    same(2, $idle());

    $tenant = fn (int $number) => $db->kept(2, [PDO::ATTR_POOL_INIT => ["select $number"]]);
    $sessions = array_map(fn ($number) => $db->sessionOf($tenant($number)), range(0, 2));
    same([3, $sessions[0]], [$idle(), $db->sessionOf($tenant(0))]);
    $db->sessionOf($tenant(3));
    same([$sessions[0], $sessions[2]], [$db->sessionOf($tenant(0)), $db->sessionOf($tenant(2))]);
    eventually(fn () => !in_array($sessions[1], $db->sessions()));

    $tenant(0)->getPool()->retireAll();
    $tenant(3)->getPool()->close();
    same(1, $idle());
    $pdo = $tenant(2);
    $pdo->beginTransaction();
    $pdo->getPool()->retireAll();
    $pdo = null;
    same(0, $idle());
    eventually(fn () => !array_intersect($sessions, $db->sessions()));
});
Database::each('sqlite', function (Database $db) {
    $db->kept()->exec('create temp table kept_temp (v int)');
    same(['error HY000', 0], [outcome($pdo = $db->kept(), 'select * from kept_temp'), $pdo->getPool()->metrics()['kept']['idle']]);
    throws(ValueError::class, fn () => $db->kept(-1), 'greater than or equal to 0 for PDO::ATTR_POOL_KEEP');
    throws(TypeError::class, fn () => $db->pool(1, [PDO::ATTR_POOL_KEEP => 'two']), 'PDO::ATTR_POOL_KEEP');
    throws(PDOException::class, fn () => $db->pooled(1, [PDO::ATTR_PERSISTENT => true]), 'Use PDO::ATTR_POOL_KEEP');
    throws(ValueError::class, fn () => $db->pool(1, [PDO::ATTR_PERSISTENT => true]), 'Use PDO::ATTR_POOL_KEEP');
});
echo "ok\n";
?>
--EXPECT--
ok
