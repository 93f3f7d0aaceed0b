--TEST--
An error or a stale plan at any place in the line is no other read's
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$describe = function (PDO $pdo, string $sql, $value) {
    try {
        ($statement = $pdo->prepare($sql))->execute([$value]);
        return $statement->fetchAll(PDO::FETCH_ASSOC);
    } catch (PDOException $error) {
        return [$error->getMessage(), $error->errorInfo, $statement->errorInfo()];
    }
};
foreach ([0, 16] as $cache) {
    $pdo = $db->pipelined(cache: $cache);
    foreach ([['select 1 / ?::int', 0], ['select ?::int from nowhere', 1], ['select ?::int', 'word'], ['select ?::int +', 1]] as $failing) {
        for ($place = 0; $place < 4; $place++) {
            $read = fn (int $task) => $task === $place ? $failing : ['select 100 / ?::int', $task + 1];
            $expected = array_map(fn (int $task) => $describe($db->admin(), ...$read($task)), range(0, 3));
            same($expected, concurrently(4, fn (int $task) => $describe($pdo, ...$read($task))), "$failing[0] at $place");
        }
    }
    same('1 0 0 1 0', stats($pdo->getPool()));
}

$db->table('changing');
$db->admin()->exec('insert into changing (v) values (1)');
foreach ([[0], [1], [2], [3], [0, 1, 2, 3]] as $round => $places) {
    $read = fn (int $task) => [in_array($task, $places) ? 'select * from changing where v = ?' : 'select ?::int', 1];
    concurrently(4, fn (int $task) => $describe($pdo, ...$read($task)));
    $db->admin()->exec("alter table changing add c$round int");
    same(array_map(fn (int $task) => $describe($db->admin(), ...$read($task)), range(0, 3)), concurrently(4, fn (int $task) => $describe($pdo, ...$read($task))));
}

// The server's own timeout ends one read only.
$pdo = $db->pipelined(options: [PDO::ATTR_POOL_INIT => ['set statement_timeout = 300']]);
same([[[0]], 'error 57014', [[2]]], concurrently(3, fn (int $task) => outcome($pdo, $task === 1 ? 'select pg_sleep(20)' : "select $task")));
echo "ok\n";
?>
--EXPECT--
ok
