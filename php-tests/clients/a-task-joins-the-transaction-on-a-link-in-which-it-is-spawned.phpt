--TEST--
A task joins the transaction on a link in which it is spawned
--EXTENSIONS--
mysqli
pgsql
--FILE--
<?php

use function Async\{await, daemon, spawn, suspend};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/links.php';

Database::servers(function (Database $db) {
    $link = linkTo($db);
    $insert = fn (int $value) => ask($link, "insert into joined (v) values ($value)");
    $stored = fn () => $db->column('select v from joined order by v');
    $withChildren = function (string $end) use ($link, $insert, $db) {
        ask($link, 'begin');
        $apart = daemon($insert, 9);
        concurrently(3, fn (int $number) => inTask($insert, $number));
        same('3', inTask(ask(...), $link, 'select count(*) from joined'));
        foreach (['commit', 'rollback', 'begin', 'savepoint a'] as $sql) {
            inTask(fn () => throws(Error::class, fn () => ask($link, $sql), 'spawned inside a transaction'));
        }
        $ended = new Async\Semaphore(1);
        $ended->acquire();
        $late = spawn(fn () => [$ended->acquire(), $insert(5)]);
        ask($link, $end);
        $ended->release();
        $end === 'commit' ? await($late) : throws(Error::class, fn () => await($late), 'has been rolled back');
        await($apart);
        inTask($insert, 7);
    };
    // The main script begins its transaction before there are tasks.
    foreach ([fn ($body, $end) => $body($end), inTask(...)] as $run) {
        foreach (['commit' => [0, 1, 2, 5, 7, 9], 'rollback' => [7, 9]] as $end => $expected) {
            $db->table('joined');
            $run($withChildren, $end);
            same($expected, $stored());
        }
    }

    $db->table('joined');
    $orphan = inTask(fn () => [ask($link, 'begin'), $insert(1), spawn($insert, 2)][2]);
    throws(Error::class, fn () => await($orphan), 'has been rolled back');
    same([], $stored());

    // No reply goes to another task of the transaction.
    $select = $db->pick(
        fn (int $number) => pg_send_query($link, "select $number") ? [pg_fetch_result(pg_get_result($link), 0, 0), pg_get_result($link)][0] : null,
        fn (int $number) => ($statement = $link->prepare("select '$number'"))->execute() ? [suspend(), $statement->get_result()->fetch_column()][1] : null,
    );
    ask($link, 'begin');
    same(['0', '1', '2'], concurrently(3, $select));
    // A commit does not report success for what has been lost in a child.
    inTask(fn () => throws(Exception::class, fn () => ask($link, $db->pick('select 1 / 0', 'kill connection_id()'))));
    throws(Throwable::class, fn () => ask($link, 'commit'), $db->pick('Cannot commit', ''));
});

// With autocommit off, a transaction begins only with the first statement.
$link = mysqliLink();
$link->autocommit(false);
inTask($link->query(...), 'insert into joined (v) values (1)');
throws(Error::class, $link->commit(...), 'its writes were rolled back');
echo "ok\n";
?>
--EXPECT--
ok
