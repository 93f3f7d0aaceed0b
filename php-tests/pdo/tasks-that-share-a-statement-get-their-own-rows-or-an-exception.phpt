--TEST--
Tasks that share a statement get their own rows or an exception
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    foreach ([$db->plain(), $db->pooled(3, cache: 4)] as $pdo) {
        $statement = $pdo->prepare('select cast(? as ' . $db->pick('int', 'signed', 'int') . ')');
        same(range(0, 9), concurrently(10, fn ($number) => $statement->execute([$number]) ? $statement->fetchAll()[0][0] : null));
        same(range(0, 9), concurrently(10, fn ($number) => $statement->bindValue(1, $number) && $statement->execute() ? $statement->fetchAll()[0][0] : null));

        $statement->execute([1]);
        await(spawn(fn () => $statement->execute([2])));
        throws(PDOException::class, $statement->fetch(...), 'Another task has executed');
        throws(PDOException::class, fn () => iterator_to_array($statement), 'Another task has executed');
        throws(PDOException::class, $statement->execute(...), 'Another task has bound');

        $statement = $pdo->prepare('select cast(? as char(4)), cast(? as char(4))');
        $statement->bindValue(1, 'mine');
        await(spawn(fn () => $statement->bindValue(1, 'else')));
        throws(PDOException::class, fn () => $statement->bindValue(2, 'mine'), 'Another task has bound');
        same([['same', 'same']], $statement->bindValue(1, 'same') && $statement->bindValue(2, 'same') && $statement->execute() ? $statement->fetchAll(PDO::FETCH_NUM) : null);

        $statement = $pdo->query('select 1');
        await(spawn(fn () => $statement->execute()));
        throws(PDOException::class, $statement->fetch(...), 'Another task has executed');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
