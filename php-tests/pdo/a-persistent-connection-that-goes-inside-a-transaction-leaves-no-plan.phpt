--TEST--
A persistent connection that goes inside a transaction leaves no plan
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('pgsql', function (Database $db) {
    await(spawn(fn () => null));
    for ($round = 0; $round < 5; $round++) {
        $pdo = $db->plain([PDO::ATTR_PERSISTENT => true]);
        $pdo->beginTransaction();
        $pdo->prepare('select ?::int')->execute([$round]);
        $pdo = null;
    }
    $pdo = $db->plain([PDO::ATTR_PERSISTENT => true]);
    same([false, 0], [$pdo->inTransaction(), scalar($pdo, "select count(*) from pg_prepared_statements where statement like 'select $1%'")]);
});
echo "ok\n";
?>
--EXPECT--
ok
