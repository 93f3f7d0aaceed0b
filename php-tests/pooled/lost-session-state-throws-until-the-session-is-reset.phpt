--TEST--
Lost session state throws until the session is reset
--FILE--
<?php

use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $pdo = $db->pooled();
    $interrupt = fn (string $sql) => throws(Async\TimeoutException::class, fn () => timeout(slack(0.05), fn () => $pdo->query($sql)));
    foreach ([fn () => $interrupt($db->sleep(5)), fn () => [$db->kill($db->sessionOf($pdo)), throws(PDOException::class, fn () => $pdo->query('select 1'))]] as $lose) {
        $pdo->exec($db->pick('select pg_advisory_lock(2)', "do get_lock('other', 5)"));
        $lose();
        throws(PDOException::class, fn () => $pdo->query('select 1'), 'resetSession()');
        throws(PDOException::class, $pdo->beginTransaction(...), 'resetSession()');
        same([1], concurrently(1, fn () => scalar($pdo, 'select 1')));
        $pdo->resetSession();
        same(1, scalar($pdo, 'select 1'));
    }

    // A statement that never returned has left nothing to count on.
    $interrupt($db->pick('select pg_advisory_lock(1), pg_sleep(5)', "select get_lock('lock', 1), sleep(5)"));
    same(1, scalar($pdo, 'select 1'));
});
echo "ok\n";
?>
--EXPECT--
ok
