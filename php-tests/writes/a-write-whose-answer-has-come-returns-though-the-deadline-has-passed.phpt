--TEST--
A write whose answer has come returns though the deadline has passed
--FILE--
<?php

use Async\TimeoutException;

use function Async\await;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/clients.php';

Database::servers(function (Database $db) {
    $slowly = $db->pick('insert into answered (v) select 1 from pg_sleep(0.1)', 'insert into answered (v) select 1 + sleep(0.1)');
    $across = function (Closure $write) use ($db) {
        $db->table('answered');
        $writer = spawn(timeout(...), slack(0.05) + 0.2, $write);
        eventually(fn () => $db->running('insert into answered') === 1 || $writer->isDone());
        for ($end = microtime(true) + slack(0.05) + 0.25; microtime(true) < $end;) {
            continue;
        }
        return await($writer);
    };
    eachClient($db, function (Closure $connect) use ($db, $slowly, $across) {
        ($client = $connect())[0]('select 1');
        same('written', $across(fn () => [$client[0]($slowly), 'written'][1]));
        same([1], $db->column('select v from answered'));
        throws(TimeoutException::class, fn () => $across(fn () => [$client[0]($slowly), suspend()]));
    });
    foreach ([$db->plain(), $db->pooled(1)] as $pdo) {
        $pdo->query('select 1');
        same('1', $across(fn () => [$pdo->exec($slowly), $pdo->lastInsertId()][1]));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
