--TEST--
A callback has the session settings of the task that registered it, outside its transaction
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Revolt\EventLoop;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

Database::each('pgsql', function (Database $db) {
    $pdo = $db->pooled();
    $look = fn () => [
        ...$pdo->query("select current_setting('search_path'), current_setting('TimeZone')")->fetch(PDO::FETCH_NUM),
        $pdo->inTransaction(),
    ];
    $fromCallback = function (Closure $register) use ($look) {
        $answer = new Amp\DeferredFuture();
        $register(fn () => $answer->complete($look()));
        return $answer->getFuture()->await();
    };
    $default = inTask($look);

    concurrently(2, function (int $number) use ($pdo, $look, $fromCallback) {
        $zone = ['Asia/Tokyo', 'America/Lima'][$number];
        $pdo->exec("set search_path = tenant$number");
        $pdo->exec("set time zone '$zone'");
        $pdo->beginTransaction();
        foreach ([Amp\async(...), EventLoop::queue(...), EventLoop::defer(...), fn ($callback) => EventLoop::delay(0, $callback)] as $register) {
            same(["tenant$number", $zone, false], $fromCallback($register));
        }
        // What a callback changes stays with it.
        Amp\async(fn () => $pdo->exec('set search_path = changed'))->await();
        same(["tenant$number", $zone, true], $look());
        $pdo->rollBack();
    });
    same($default, $fromCallback(Amp\async(...)));
});
echo "ok\n";
?>
--EXPECT--
ok
