--TEST--
A statement can be destroyed where tasks cannot switch
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $options = [PDO::ATTR_EMULATE_PREPARES => false] + ($db->driver === 'mysql' ? [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false] : []);
    foreach ([$db->plain($options), $db->pooled(1, $options)] as $pdo) {
        $statement = $pdo->query($db->series(100000));
        $statement->fetch();
        $other = spawn(fn () => scalar($pdo, 'select 5'));
        suspend();
        withoutSwitching(function () use (&$statement) {
            $statement = null;
        });
        same([5, 6], [await($other), scalar($pdo, 'select 6')]);
    }
});
Database::each('pgsql', function (Database $db) {
    $pdo = $db->plain();
    await(spawn(fn () => array_map(fn ($number) => scalar($pdo, "select $number"), range(1, 20))));
    same(1, scalar($pdo, 'select count(*) from pg_prepared_statements'));
});
echo "ok\n";
?>
--EXPECT--
ok
