--TEST--
Closing ends the session and a deadlock every level
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::servers(Framework::both('closing', function (Framework $framework, Database $db) {
    $close = fn () => $framework->connection->{$framework->isDoctrine ? 'close' : 'reconnect'}();
    $lock = $db->pick('select pg_try_advisory_lock(7)::int', "select get_lock('seven', 0)");
    eventually(fn () => $framework->value($lock) === 1);
    $close();
    same(1, scalar($db->plain(), $lock));

    eventually(fn () => $framework->value($lock) === 1);
    $framework->killConnection();
    try {
        $framework->value('select 1');
    } catch (Exception) {
    }
    $close();
    same(1, $framework->value('select 1'));
}));

Database::each('mysql', Framework::both('deadlocked', function (Framework $framework) {
    array_map($framework->insert(...), [0, 0]);
    $add = fn (int $id) => $framework->connection->{$framework->isDoctrine ? 'executeStatement' : 'update'}("update deadlocked set v = v + 1 where id = $id");
    $failures = concurrently(2, function (int $number) use ($framework, $add) {
        $both = fn () => $framework->transaction(fn () => [$add(1 + $number), delay(slack(0.05)), $framework->transaction(fn () => $add(2 - $number))]);
        try {
            $both();
            return 0;
        } catch (Exception) {
            same(0, $framework->depth());
            delay(slack(0.05));
            $both();
            return 1;
        }
    });
    same([1, [2, 2]], [array_sum($failures), $framework->committed()]);
}));
echo "ok\n";
?>
--EXPECT--
ok
