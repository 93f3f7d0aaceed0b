--TEST--
On MySQL, a lost connection fails only the reads that were not answered
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$read = function (PDO $pdo, string $sql) {
    try {
        return scalar($pdo, $sql);
    } catch (PDOException $error) {
        holds(in_array($error->errorInfo[1], [2006, 1927, 1317, 1053]), $error->getMessage());
        return 'lost';
    }
};
Database::each('mysql', function (Database $db) use ($read) {
    $options = [PDO::ATTR_EMULATE_PREPARES => true];
    $pdo = $db->pipelined(options: $options);
    for ($place = 0; $place < 4; $place++) {
        $session = $db->sessionOf($pdo);
        $tasks = array_map(fn (int $task) => spawn($read, $pdo, $task === $place ? 'select sleep(23)' : "select $task"), range(0, 3));
        eventually(fn () => $db->running('select sleep(23)') === 1);
        $db->kill($session);
        same(array_map(fn (int $task) => $task < $place ? $task : 'lost', range(0, 3)), awaitAll(...$tasks));
    }
    same(4, $pdo->getPool()->stats()['discarded']);

    // A reply that breaks off never becomes a short one.
    [$proxy, $proxied] = $db->proxied();
    foreach ([true, false] as $emulates) {
        [$pdo, $seen] = [$proxied->pipelined(options: [PDO::ATTR_EMULATE_PREPARES => $emulates]), []];
        $round = fn () => concurrently(4, fn (int $task) => $read($pdo, "select repeat('$task', 100) a"));
        for ($bytes = 1; $bytes < 560; $bytes += slack(1) > 1 ? 131 : 11) {
            $round();
            $proxy->cutAfter($bytes);
            $results = $round();
            $seen[$answered = count(array_diff($results, ['lost']))] = true;
            same(array_map(fn (int $task) => $task < $answered ? str_repeat("$task", 100) : 'lost', range(0, 3)), $results, "after $bytes bytes");
        }
        same([0, 1, 2, 3], array_keys($seen));
    }

    ini_set('mysqlnd.net_read_timeout', '1');
    $pdo = $db->pipelined(options: $options);
    same(['lost', 'lost'], within(3.0, fn () => concurrently(2, fn () => $read($pdo, 'select sleep(4)'))));
});
echo "ok\n";
?>
--EXPECT--
ok
