--TEST--
On PostgreSQL a statement that is not in the cache costs one round trip
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->table('first', 'v int unique deferrable initially deferred');
[$proxy, $far] = $db->proxied(0.02);
foreach ([$far->pooled(1, cache: 2), $far->pooled(1), $far->pipelined(cache: 2), ($pool = $far->pool(1))->acquire()] as $kind => $pdo) {
    // Once two tasks have used it, the stored code has been looked up.
    concurrently(2, fn () => $pdo->query('select 1'));
    // From the third on, each also evicts a plan.
    for ($number = 0; $number < 5; $number++) {
        same(1, $proxy->tripsOf(fn () => same([[$number + 1]], inTask(outcome(...), $pdo, "select ?::int + $number", 1))), "kind $kind");
    }
    $pdo->beginTransaction();
    same(1, $proxy->tripsOf(fn () => same(0, outcome($pdo, 'delete from first where v = ?', 1))), "kind $kind in a transaction");
    same(['error 42703', 'error 25P02'], [outcome($pdo, 'select nothing, ?', 1), outcome($pdo, 'select ?, 2', 1)]);
    $pdo->rollBack();
    // This error comes only with the commit.
    same('error 23505', outcome($pdo, 'insert into first (v) values (?), (?)', 1, 1));
    same(0, outcome($pdo, 'vacuum first'));
    holds(scalar($pdo, 'select count(*) from pg_prepared_statements') <= 3);
}

// A name that is taken is left to its owner.
$pdo = $db->pooled(1, [PDO::ATTR_POOL_INIT => array_map(fn ($number) => "prepare pdo_stmt_0000000$number as select 'other'", range(1, 9))], 4);
same([[[5]], [[5]]], [outcome($pdo, 'select ?::int', 5), outcome($pdo, 'select ?::int', 5)]);

// After a loss, a leased connection says so as a plain one does.
$pdo = ($pool = $db->pool(1))->acquire();
$db->kill($db->sessionOf($pdo));
throws(PDOException::class, fn () => $pdo->prepare('select 1')->execute(), 'server closed the connection unexpectedly');
throws(PDOException::class, fn () => $pdo->exec('select 1'), 'no connection to the server');
echo "ok\n";
?>
--EXPECT--
ok
