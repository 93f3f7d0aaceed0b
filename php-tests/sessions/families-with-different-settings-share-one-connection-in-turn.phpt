--TEST--
Families with different settings share one connection in turn
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::all(function (Database $db) {
    foreach ([$db->pooled(1), $db->pooled(1, cache: 8), $db->plain()] as $pdo) {
        $db->table('family_marks', 'family int, v int');
        byTurns(3, function (int $family, Closure $pass) use ($pdo) {
            // The first family sets nothing.
            $family > 0 && setMark($pdo, $family);
            for ($round = 0; $round < 3; $round++) {
                $pass();
                same([$family, $family, $family], [...concurrently(2, fn () => markOf($pdo)), markOf($pdo)]);
                $pass();
                inTask(fn () => $pdo->exec("insert into family_marks (family, v) values ($family, " . markSql($pdo) . ')'));
            }
        });
        same([9, 0], row($db->admin(), 'select count(*), count(case when family <> v then 1 end) from family_marks'));
        $pdo->getPool() && same([1, 0], [$pdo->getPool()->stats()['created'], $pdo->getPool()->stats()['discarded']]);
    }
});
Database::servers(function (Database $db) {
    $schemas = ['family_north', 'family_south'];
    foreach ($schemas as $number => $name) {
        schema($db, $name, "create table $name.names (v int)", "insert into $name.names values ($number)");
    }
    onEachPdo($db, fn (PDO $pdo) => same([[[0], [0]], [[1], [1]]], byTurns(2, function (int $number, Closure $pass) use ($db, $pdo, $schemas) {
        $pdo->exec($db->pick('set search_path = ', 'use ') . $schemas[$number]);
        $statement = $pdo->prepare('select v from names');
        $read = fn () => [$pass(), $statement->execute(), $statement->fetchAll(PDO::FETCH_COLUMN)][2];
        return [$read(), inTask($read)];
    })));
});
echo "ok\n";
?>
--EXPECT--
ok
