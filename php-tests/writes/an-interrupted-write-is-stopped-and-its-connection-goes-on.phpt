--TEST--
An interrupted write is stopped and its connection goes on
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/clients.php';

Database::servers(function (Database $db) {
    $db->table('stopped');
    $db->admin()->exec('insert into stopped (v) values (0)');
    $db->admin()->exec('drop function if exists stopped_bump');
    $db->admin()->exec($db->pick(
        "create function stopped_bump() returns int language sql as 'update stopped set v = v + 1 returning 1'",
        'create function stopped_bump() returns int deterministic begin update stopped set v = v + 1; return 1; end'
    ));
    $holder = $db->plain();
    eachClient($db, function (Closure $connect) use ($db, $holder) {
        $client = $connect();
        $session = $client[0]($db->pick('select pg_backend_pid()', 'select connection_id()'));
        $holder->beginTransaction();
        $holder->exec('update stopped set v = 0');
        foreach ([[0, 'update stopped set v = 1'], [1, '/* note */ UPDATE stopped SET v = 1'], [0, 'select stopped_bump()']] as [$way, $sql]) {
            $write = fn () => timeout(slack(0.05), fn () => $client[$way]($sql));
            same([], warnings(fn () => within(2, fn () => throws(TimeoutException::class, $write))));
        }
        $holder->commit();
        same([0], $db->column('select v from stopped for update'));
        same($session, $client[0]($db->pick('select pg_backend_pid()', 'select connection_id()')));
    });
});
echo "ok\n";
?>
--EXPECT--
ok
