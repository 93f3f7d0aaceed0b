--TEST--
A signal handler may exit or throw while all wait
--EXTENSIONS--
pcntl
posix
--FILE--
<?php

require __DIR__ . '/../support/init.php';

foreach (['exit(9)' => [9, ''], 'throw new Exception("stop")' => [3, 'stop']] as $action => $expected) {
    same($expected, within(10, fn () => script("pcntl_async_signals(true); pcntl_signal(SIGALRM, fn () => $action);" . <<<'PHP'
        $db = Database::named('pgsql')->pooled();
        $task = spawn(fn () => [pcntl_alarm(1), $db->query('select pg_sleep(60)')]);
        try {
            await($task);
        } catch (Exception $thrown) {
            echo $thrown->getMessage();
            exit(3);
        }
        PHP)));
}
echo "ok\n";
?>
--EXPECT--
ok
