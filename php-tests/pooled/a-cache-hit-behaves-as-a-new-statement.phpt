--TEST--
A cache hit behaves as a new statement
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('cached', 'v int unique, w int');
    $db->admin()->exec('insert into cached (v) values (1), (2), (3)');
    $pdo = $db->pooled(1, cache: 8);
    $counts = fn () => $pdo->getPool()->metrics()['statementCache'];
    for ($i = 0; $i < 50; $i++) {
        $statement = $pdo->prepare('select v from cached where v >= ? order by v');
        $statement->execute([$i % 3 + 1]);
        same(['v' => $i % 3 + 1, $i % 3 + 1], $statement->fetch());
        $statement->setFetchMode(PDO::FETCH_OBJ);
    }
    same($db->pick(1, 1, 2), $counts()['misses']);
    $second = $pdo->prepare('select v from cached where v >= ? order by v');
    $second->execute([1]);
    same([[3], [1, 2, 3]], [$statement->fetchAll(PDO::FETCH_COLUMN), $second->fetchAll(PDO::FETCH_COLUMN)]);

    $insert = fn () => $pdo->prepare('insert into cached (v, w) values (?, ?)');
    throws(PDOException::class, fn () => $insert()->execute([1, 99]), '23');
    same([null, true], [$insert()->errorCode(), $insert()->execute([4, 77])]);
    $db->driver === 'sqlite' ? $insert()->execute([5]) : throws(PDOException::class, fn () => $insert()->execute([5]));
    same([4], $db->column('select v from cached where w = 77'));
});
echo "ok\n";
?>
--EXPECT--
ok
