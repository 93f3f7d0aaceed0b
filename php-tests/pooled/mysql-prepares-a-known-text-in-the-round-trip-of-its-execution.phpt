--TEST--
MySQL prepares a known text in the round trip of its execution, and reports faults where stock PDO does
--FILE--
<?php

require __DIR__ . '/../support/init.php';

function where(PDO $pdo, string $sql, bool $isQuery = false)
{
    try {
        $statement = $isQuery ? $pdo->query($sql) : $pdo->prepare($sql);
        return $isQuery || $statement->execute() ? $statement->fetchAll() : null;
    } catch (PDOException $error) {
        return [isset($statement) ? 'execute' : 'prepare', $error->getMessage(), $error->errorInfo];
    }
}

Database::each('mysql', function (Database $db) {
    $options = [PDO::ATTR_EMULATE_PREPARES => false];
    [$proxy, $proxied] = $db->proxied(0.002);
    [$plain, $pooled, $pool] = [$db->plain($options), $proxied->pooled(1, $options), $proxied->pool(1, $options)];
    $ways = ['pooled' => fn (Closure $body) => $body($pooled), 'leased' => $pool->with(...)];
    $texts = ['select +', 'select * from fleeting', 'select ?', 'select 1; select 2', "select ':', '?'", "prepare s from 'do 1'", 'check table nowhere'];
    // Oracle's MySQL cannot prepare this one. Stock PDO then reads the warning about that, and a pooled PDO the task's own.
    $db->isMariadb() && $texts[] = 'show warnings';
    foreach ($ways as $way => $use) {
        foreach (['create table fleeting (v int)', 'alter table fleeting add w int', 'drop table fleeting'] as $migration) {
            $db->admin()->exec($migration);
            foreach ([...$texts, ...$texts] as $sql) {
                foreach ([false, true] as $isQuery) {
                    $twice = fn (PDO $pdo) => [where($pdo, 'select 1 from information_schema.engines limit 1'), where($pdo, $sql, $isQuery)];
                    same($twice($plain), $use($twice), "$way: $sql");
                }
            }
        }
        $pooled->resetSession();
        $cost = fn (PDO $pdo) => $proxy->tripsOf(fn () => same([[3, 'a']], outcome($pdo, 'select ? + 0, ?', 3, 'a')));
        same(1, min($use($cost), $use($cost), $use($cost)), $way);

        // A statement keeps the settings that it was prepared under.
        $use(fn (PDO $pdo) => outcome($pdo, 'select "text"'));
        $use(function (PDO $pdo) {
            $statement = $pdo->prepare('select "text"');
            $pdo->exec("set sql_mode = 'ANSI_QUOTES'");
            same([true, 'text'], [$statement->execute(), $statement->fetchColumn()]);
            $statement->closeCursor();
            same('prepare', where($pdo, 'select "text"')[0]);
            $pdo->resetSession();
        });
        foreach (["/*!40101 set sql_mode = 'PIPES_AS_CONCAT' */", "prepare later from 'set sql_mode = PIPES_AS_CONCAT'; execute later"] as $unreadable) {
            $use(function (PDO $pdo) use ($unreadable) {
                $statements = [$pdo->prepare("select '1' || '1'"), $pdo->prepare("select '1' || '1'")];
                array_map($pdo->exec(...), explode(';', $unreadable));
                same([1, 1], array_map(fn (PDOStatement $one) => $one->execute() ? $one->fetchAll()[0][0] : null, $statements), $unreadable);
                $pdo->resetSession();
            });
        }

        // Too few values send nothing, and no values of an earlier call either.
        $db->table('pairs', 'a int, b int');
        $use(function (PDO $pdo) use ($db) {
            [, $statement] = [$pdo->prepare($sql = 'insert into pairs (a, b) values (?, ?)'), $pdo->prepare($sql)];
            $db->admin()->exec('rename table pairs to no_pairs');
            throws(PDOException::class, fn () => $statement->execute([1, 2]), '42S02');
            $db->admin()->exec('rename table no_pairs to pairs');
            scalar($pdo, 'select 0');
            throws(PDOException::class, fn () => $statement->execute([3]), 'HY093');
            same([true, [[4, 5]]], [$statement->execute([4, 5]), outcome($pdo, 'select a, b from pairs')]);
        });
    }
    $pdo = $db->pipelined(1, 8, $options, 0);
    outcome($pdo, 'select ?, ?', 1, 2);
    concurrently(3, function (int $task) use ($pdo) {
        $statement = $pdo->prepare('select ?, ?');
        $task === 1 && throws(PDOException::class, fn () => $statement->execute(['a']), 'HY093');
        same([true, [['a', "b$task"]]], [$statement->execute(['a', "b$task"]), $statement->fetchAll(PDO::FETCH_NUM)]);
    });
});
echo "ok\n";
?>
--EXPECT--
ok
