--TEST--
Rows still to come pin the connection
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1, $db->driver === 'mysql' ? [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false] : []);
    $ends = [fn ($rows) => $rows->closeCursor(), fn ($rows) => null];
    foreach ($ends as $end) {
        $rows = $pdo->prepare($db->series(3), $db->driver === 'pgsql' ? [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL] : []);
        $rows->execute();
        $other = spawn(fn () => scalar($pdo, 'select 9'));
        delay(0.02);
        same([1, false, 2], [$rows->fetchColumn(), $other->isDone(), $rows->fetchColumn()]);
        $rows = $end($rows) ? $rows : null;
        same(9, await($other));
    }
    same('1 0 0 1 0', stats($pdo->getPool()));
    $db->driver === 'pgsql' && same(0, scalar($pdo, "select count(*) from pg_cursors where name <> ''"));
});
echo "ok\n";
?>
--EXPECT--
ok
