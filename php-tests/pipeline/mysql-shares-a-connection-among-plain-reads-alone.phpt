--TEST--
MySQL shares a connection among plain reads alone
--FILE--
<?php

use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $db->table('apart');
    [$proxy, $far] = $db->proxied(0.01);
    $trips = function (Closure $body, array $options, int $cache = 16) use ($proxy, $far) {
        $pdo = $far->pipelined(options: $options, cache: $cache);
        $round = fn () => $proxy->tripsOf(fn () => concurrently(6, fn () => $body($pdo)));
        // A busy machine can split one round trip in two.
        return min(array_map($round, range(1, 10)));
    };
    foreach ([true, false] as $emulates) {
        $options = [PDO::ATTR_EMULATE_PREPARES => $emulates];
        same(1, $trips(fn (PDO $pdo) => same([[0]], outcome($pdo, "  /* for update */ SELECT count(*) FROM apart WHERE 'into' = ?;\n", 'into')), $options));
        foreach (['select * from apart FOR  UPDATE', 'select * from apart lock in share mode', "select release_lock('a')", 'update apart set v = 1'] as $sql) {
            same(6, $trips(fn (PDO $pdo) => $pdo->query($sql)->fetchAll(), $options), $sql);
        }
        foreach ([[PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false], [PDO::MYSQL_ATTR_COMPRESS => true]] as $obstacle) {
            same(6, $trips(fn (PDO $pdo) => same([[1]], outcome($pdo, 'select 1')), $options + $obstacle));
        }
    }
    same(6, $trips(fn (PDO $pdo) => $pdo->query('select 1; -- two')->fetchAll(), [PDO::ATTR_EMULATE_PREPARES => true]));
    same(2, $trips(fn (PDO $pdo) => outcome($pdo, 'select ?', 1), [PDO::ATTR_EMULATE_PREPARES => false], 0), 'to prepare, and to execute');

    // Transactions, settings, insert ids and what the server remembers of a statement stay their task's among readers.
    foreach ([true, false] as $emulates) {
        $pdo = $db->pipelined(2, 4, [PDO::ATTR_EMULATE_PREPARES => $emulates]);
        $look = fn () => $pdo->query('select count(*), @own from apart where v < 0')->fetch(PDO::FETCH_NUM);
        $ownOrRefused = fn ($expected, string $sql) => holds(in_array(outcome($pdo, $sql), [$expected, 'error HY000'], true), $sql);
        concurrently(35, function (int $task) use ($pdo, $look, $ownOrRefused) {
            for ($round = 0; $round < 5; $round++) {
                inTask(fn () => match ($task % 7) {
                    0 => [$pdo->beginTransaction(), $pdo->exec('insert into apart (v) values (-1)'), same([1, null], $look()), $pdo->rollBack()],
                    1 => [$pdo->exec("set @own = 'own'"), suspend(), same([0, 'own'], $look())],
                    2 => [$pdo->exec('insert into apart (v) values (1)'), $id = (int) $pdo->lastInsertId(), suspend(), $look(), same($id, scalar($pdo, 'select last_insert_id()'))],
                    3 => [outcome($pdo, 'select 1 union select 2'), $look(), $ownOrRefused([[1]], 'select found_rows()')],
                    4 => [$pdo->exec('do 1 / 0'), $look(), $ownOrRefused([], 'show warnings')],
                    5 => outcome($pdo, 'select 1 / 0 union select 2 union select 3'),
                    6 => [same([0, null], $look()), same('0', $pdo->lastInsertId())],
                });
            }
        });
    }
});
echo "ok\n";
?>
--EXPECT--
ok
