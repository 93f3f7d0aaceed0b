--TEST--
Unread rows block neither a reset nor their own statement
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $options = $db->pick([PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL], [], []);
    $pdo = $db->pooled(1, $db->driver === 'mysql' ? [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false] : []);
    $statement = $pdo->prepare($db->series(3), $options);
    $first = fn () => $statement->execute() ? $statement->fetchColumn() : null;
    same([[1], [1]], [concurrently(1, $first), concurrently(1, $first)]);

    same(1, $first());
    $pdo->resetSession();
    same([0], concurrently(1, fn () => scalar($pdo, $db->pick("select count(*) from pg_cursors where name <> ''", 'select 0', 'select 0'))));
    same(1, scalar($pdo, 'select 1'));
    throws(PDOException::class, $statement->fetch(...), 'session is gone');
});
echo "ok\n";
?>
--EXPECT--
ok
