--TEST--
A lease does not wait for its reset, and nobody gets a connection whose reset has failed
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [$proxy, $far] = $db->proxied($latency = slack(0.05));
    [$dirty, $look] = $db->pick(["set application_name = 'dirty'", 'show application_name'], ["set @name = 'dirty'", 'select @name']);
    $init = $db->pick("set application_name = 'clean'", "set @name = 'clean'");
    foreach ([[], [PDO::ATTR_POOL_KEEP => 1]] as $options) {
        $pool = $far->pool(1, $options + [PDO::ATTR_POOL_INIT => [$init], PDO::ATTR_EMULATE_PREPARES => false]);
        $session = $pool->with($db->sessionOf(...));
        $returnTime = function (string $sql) use ($pool) {
            $end = $pool->with(fn (PDO $pdo) => [$pdo->exec($sql), microtime(true)][1]);
            return microtime(true) - $end;
        };
        holds($returnTime($dirty) < $latency, 'it has not waited');
        same(['clean', $session], $pool->with(fn (PDO $pdo) => [scalar($pdo, $look), $db->sessionOf($pdo)]));
        // Its caller may count on the end of these.
        holds($returnTime('begin') >= $latency && $returnTime($db->pick('select pg_advisory_lock(31)', "do get_lock('a', 0)")) >= $latency);

        // A PDO that the script has kept reads the answer to its own statement.
        same(7, (int) scalar($pool->with(fn (PDO $pdo) => $pdo), 'select 7'));

        foreach (['request', 'reply'] as $half) {
            $session = $pool->with(fn (PDO $pdo) => [$pdo->exec($dirty), $db->sessionOf($pdo), $proxy->lose($half, 1)][1]);
            same(['clean', true], $pool->with(fn (PDO $pdo) => [scalar($pdo, $look), $db->sessionOf($pdo) !== $session]));
        }
        same(2, $pool->metrics()['discards']['reset']);
        $session = $pool->with(fn (PDO $pdo) => [$pdo->exec($dirty), $db->sessionOf($pdo)][1]);
        [$pool, $returnTime] = [null, null];
    }
    // The process has kept that connection with its answer unread.
    $pool = $far->pool(1, $options + [PDO::ATTR_POOL_INIT => [$init], PDO::ATTR_EMULATE_PREPARES => false]);
    same(['clean', $session], $pool->with(fn (PDO $pdo) => [scalar($pdo, $look), $db->sessionOf($pdo)]));

    // Freeing a pool waits for no answer that does not come.
    $pool = $far->pool(1);
    $pool->with(fn () => null);
    $pool->with(fn () => $proxy->stall());
    within(1.5, function () use (&$pool) {
        $pool = null;
    });

    // The reset that fails is that of a waiter's connection.
    $db->table('needed');
    $pool = $db->pool(1, [PDO::ATTR_POOL_INIT => ['select * from needed']]);
    $pool->with(fn () => null);
    $first = Async\spawn($pool->with(...), fn (PDO $pdo) => [Async\delay(0.05), $db->admin()->exec('drop table needed')]);
    Async\suspend();
    throws(PDOException::class, fn () => $pool->with(fn () => throw new LogicException('It was lent')), 'needed');
    Async\await($first);

    // A statement of the init list that fails only once leaves no answer for a later query.
    $db->table('needed');
    $pool = $db->pool(1, [PDO::ATTR_POOL_INIT => ['delete from needed', $init, $init]]);
    $pool->with(fn () => null);
    $pool->with(fn (PDO $pdo) => [scalar($pdo, 'select 0'), $db->admin()->exec('drop table needed')]);
    usleep(100_000);
    $db->table('needed');
    same([1, 2, 3], $pool->with(fn (PDO $pdo) => array_map(fn (int $n) => (int) scalar($pdo, "select $n"), [1, 2, 3])));
    same(false, $pool->with(fn (PDO $pdo) => $pdo)->inTransaction());
    $db->admin()->exec('drop table needed');
});
echo "ok\n";
?>
--EXPECT--
ok
