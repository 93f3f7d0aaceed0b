--TEST--
A commit and a batch are never interrupted
--FILE--
<?php

use Async\CancelledException;
use Async\Task;

use function Async\await;
use function Async\awaitAll;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/clients.php';

Database::servers(function (Database $db) {
    $db->table('uncut');
    [, $far] = $db->proxied(0.15);
    $cancelledIn = function (Closure $before, Closure $call) {
        $task = spawn(function () use ($before, $call) {
            $before();
            spawn(Task::current()->cancel(...));
            $call();
            throws(CancelledException::class, suspend(...));
            return 'returned';
        });
        same('returned', await($task));
    };
    $count = 0;
    awaitAll(...array_map(function (Closure $connect) use ($cancelledIn, &$count) {
        $count++;
        return spawn(function () use ($connect, $cancelledIn) {
            [$run] = $client = $connect();
            $cancelledIn(fn () => [$run('begin'), $run('insert into uncut (v) values (1)')], fn () => $run('COMMIT'));
        });
    }, array_values(clients($far))));
    foreach ([$far->plain(), $far->pooled()] as $pdo) {
        $cancelledIn(fn () => [$pdo->beginTransaction(), $pdo->exec('insert into uncut (v) values (1)')], $pdo->commit(...));
    }
    if ($db->driver === 'pgsql' && extension_loaded('pgsql')) {
        // With its last result unread, libpq does not show the transaction.
        $link = pg_connect(strtr(substr($far->dsn, strlen('pgsql:')), ';', ' ') . " user=$db->user password=$db->password");
        $send = fn ($sql) => [pg_send_query($link, $sql), pg_get_result($link)];
        $cancelledIn(fn () => $send('begin; insert into uncut (v) values (1)'), fn () => @pg_query($link, 'commit'));
        $count++;
    }
    same([$count + 2], $db->column('select count(*) from uncut'));

    // Stopping these would leave their first row.
    $db->admin()->exec('drop procedure if exists uncut_twice');
    $body = 'insert into uncut (v) values (2); ' . $db->pick('commit; perform pg_sleep(0.1)', 'do sleep(0.1)') . '; insert into uncut (v) values (2);';
    $db->admin()->exec('create procedure uncut_twice() ' . $db->pick("language plpgsql as $$ begin $body end $$", "begin $body end"));
    foreach ([$db->plain([PDO::ATTR_EMULATE_PREPARES => true]), $db->pooled(1)] as $pdo) {
        share(fn ($sql) => scalar($pdo, $sql));
        foreach (['call uncut_twice()', $db->pick("do $$ begin $body end $$", $body)] as $sql) {
            // The first run takes the connection, so the second waits for nothing but its answer.
            $connect = fn () => [$pdo->exec($db->pick("set application_name = 'uncut'", 'set @uncut = 1')), $pdo->exec($sql)];
            $cancelledIn($connect, fn () => $pdo->exec($sql));
            $cancelledIn($connect, fn () => $pdo->query($sql));
        }
    }
    same([32], $db->column('select count(*) from uncut where v = 2'));

    // So many statements are prepared after the call that the extension forgets what it was.
    $link = $db->driver === 'pgsql'
        ? pg_connect(strtr(substr($db->dsn, strlen('pgsql:')), ';', ' ') . " user=$db->user password=$db->password", PGSQL_CONNECT_FORCE_NEW)
        : new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
    $statements = [];
    $prepareAll = function () use ($link, &$statements) {
        foreach (['call uncut_twice()', ...array_fill(0, 4100, 'select 1')] as $number => $sql) {
            $statements[] = $link instanceof mysqli ? $link->prepare($sql) : pg_prepare($link, "s$number", $sql);
        }
        // A link's first write waits before it is sent.
        $link instanceof mysqli && $link->query('delete from uncut where v = 3');
    };
    $cancelledIn($prepareAll, function () use ($link, &$statements) {
        $link instanceof mysqli ? $statements[0]->execute() : pg_execute($link, 's0', []);
    });
    same([34], $db->column('select count(*) from uncut where v = 2'));
});
echo "ok\n";
?>
--EXPECT--
ok
