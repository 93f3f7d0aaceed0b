--TEST--
Each task gets its own insert id
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_ids', function (Framework $app, Database $db) {
    $ids = concurrently(12, fn (int $n) => $app->insert($n));
    same($db->column('select id from fw_ids order by v'), $ids);
    if ($app->isDoctrine) {
        $ids = concurrently(12, function (int $n) use ($app) {
            $app->connection->insert('fw_ids', ['v' => 100 + $n]);
            delay(0.01);
            return (int) $app->connection->lastInsertId();
        });
        same($db->column('select id from fw_ids where v >= 100 order by v'), $ids);
    }
}));
echo "ok\n";
?>
--EXPECT--
ok
