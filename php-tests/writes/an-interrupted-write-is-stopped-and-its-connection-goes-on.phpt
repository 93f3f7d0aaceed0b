--TEST--
An interrupted write is stopped and its connection goes on
--DESCRIPTION--
The leak check leaves out what mysqli allocates, because mysqlnd never frees a statement whose closing it cannot send.
--ENV--
VALGRIND_OPTS=--trace-children-skip=* --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite --num-callers=30 --suppressions=php-tests/support/valgrind.supp --suppressions=php-tests/support/valgrind-mysqli.supp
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

// These return before their rows, and the server's report that it has stopped comes among those.
Database::each('mysql', function (Database $db) {
    ($holder = $db->plain())->beginTransaction();
    $holder->exec('update stopped set v = 0');
    $unbuffered = [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false];
    $link = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
    $writes = [
        $db->plain($unbuffered)->prepare($sql = 'select stopped_bump()')->execute(...),
        $db->pooled(1, $unbuffered)->prepare($sql)->execute(...),
        ($open = $link())->prepare($sql)->execute(...),
        fn () => $link()->real_query($sql),
    ];
    foreach ($writes as $write) {
        throws(TimeoutException::class, fn () => timeout(slack(0.1), $write));
    }

    @call_user_func(function () use (&$writes, &$write) {
        // As on any connection that has ended, mysqli warns when it frees the statement.
        $writes = $write = null;
    });
    $holder->commit();

    // MariaDB's DO would report success for a function that was stopped.
    $pdo = $db->pooled(1, [PDO::ATTR_POOL_MIN => 1]);
    Async\spawn(fn () => [$holder->beginTransaction(), $holder->exec('update stopped set v = v'), Async\delay(slack(0.3)), $holder->commit()]);
    Async\delay(slack(0.05));
    timeout(slack(0.1), fn () => $pdo->exec('do stopped_bump()'));
    same([1], $db->column('select v from stopped for update'));
});
echo "ok\n";
?>
--EXPECT--
ok
