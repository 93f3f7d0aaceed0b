--TEST--
Shutdown functions get nothing of a dead task
--EXTENSIONS--
redis
mysqli
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$code = <<<'PHP'
    ($redis = new Redis())->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    $redis->mSet(['dead:task' => 'theirs', 'dead:shutdown' => 'mine']);
    ($db = Database::named('mysql'))->table('dead_halves');
    $link = new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
    register_shutdown_function(function () use ($redis, $link) {
        $link->query('insert into dead_halves (v) values (2)');
        $link->commit();
        echo $redis->get('dead:shutdown'), json_encode($link->query('select v from dead_halves')->fetch_all());
    });
    $begun = new Async\Deferred();
    spawn(fn () => [$link->begin_transaction(), $link->query('insert into dead_halves (v) values (1)'), $begun->complete(null), delay(20)]);
    $begun->await();

    // The reply arrives, and its task becomes ready behind the main script.
    spawn(fn () => $redis->eval("for i = 1, 2000000 do end return redis.call('get', 'dead:task')"));
    suspend();
    for ($end = microtime(true) + 0.5; microtime(true) < $end;);
    suspend();
    eval('function same() {}');
    PHP;
same([255, 'mine[["2"]]'], script($code, ['display_errors' => 0]));
echo "ok\n";
?>
--EXPECT--
ok
