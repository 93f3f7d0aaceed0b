--TEST--
Reads share a connection only when none is idle
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
[, $far] = $db->proxied(slack(0.1));
$sessions = fn (PDO $pdo, int $tasks) => array_count_values(concurrently($tasks, fn () => $db->sessionOf($pdo)));

$pdo = $far->pipelined(3);
same(8, $pdo->getAttribute(PDO::ATTR_POOL_PIPELINE));
same([1, 1, 1], array_values($sessions($pdo, 3)));
// One at a time, these would take 0.8 s.
same([8, 8, 8], array_values(within(0.45, fn () => $sessions($pdo, 24))));
same(range(0, 47), within(0.9, fn () => concurrently(48, fn (int $number) => outcome($pdo, 'select ?::int', $number)[0][0])));
same('3 0 0 3 0', stats($pdo->getPool()));

// No more than that many are in flight.
$narrow = $far->pipelined(1, 2);
$start = microtime(true);
$sessions($narrow, 6);
holds(microtime(true) - $start >= slack(0.3));

// A pool grows first, unless the process would not keep the new connection.
same(4, count($sessions($db->pooled(4, [PDO::ATTR_POOL_PIPELINE => 8]), 4)));
foreach (['new', 'kept'] as $connection) {
    same([8], array_values($sessions($db->kept(1, [PDO::ATTR_POOL_PIPELINE => 8]), 8)), "a $connection connection");
}

// With room to grow, no read lines up behind one that may be waiting for this PDO's own transaction.
$db->table('locked');
$pdo = $db->kept(2, [PDO::ATTR_POOL_PIPELINE => 8]);
[$pdo->beginTransaction(), $pdo->exec('lock locked')];
$blocked = Async\daemon(scalar(...), $pdo, 'select count(*) from locked');
eventually(fn () => $db->column('select count(*) from pg_locks where not granted') === [1]);
same(1, Async\timeout(slack(3), fn () => Async\request(fn () => scalar($pdo, 'select 1'))));
same([true, 0], [$pdo->commit(), Async\await($blocked)]);

// Readers that have waited for a connect that fails do not then fail one after another.
$pdo = $db->kept(1, [PDO::ATTR_POOL_PIPELINE => 10, PDO::ATTR_POOL_INIT => fn () => [Async\delay(slack(0.3)), throw new LogicException()]]);
within(2.0, fn () => concurrently(10, fn () => throws(LogicException::class, fn () => $pdo->query('select 1'))));
echo "ok\n";
?>
--EXPECT--
ok
