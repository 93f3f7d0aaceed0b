--TEST--
No reply to a dropped task reaches the next request through a persistent socket
--EXTENSIONS--
redis
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$fpm = new Fpm();
file_put_contents($script = "$fpm->folder/script.php", <<<'PHP'
    <?php
    $port = (int) getenv('TEST_REDIS_PORT');
    $socket = pfsockopen('127.0.0.1', $port);
    ($redis = new Redis())->pconnect('127.0.0.1', $port);
    if (!isset($_SERVER['END'])) {
        fwrite($socket, "ECHO mine\r\n");
        exit(trim(fgets($socket) . fgets($socket)) . ' ' . $redis->echo('mine'));
    }
    Async\spawn(fn () => [fwrite($socket, "ECHO theirs\r\n"), Async\delay(20), fgets($socket)]);
    Async\spawn(fn () => $redis->eval('for i = 1, 2000000 do end return "theirs"'));
    Async\suspend();
    for ($end = microtime(true) + 0.3; microtime(true) < $end;);
    Async\suspend();
    $_SERVER['END'] === 'exit' ? exit : str_repeat('x', 1 << 26);
    PHP);
foreach (['exit', 'fatal error'] as $end) {
    $fpm->request($script, ['END' => $end]);
    same("$4\r\nmine mine", $fpm->request($script), $end);
}
echo "ok\n";
?>
--EXPECT--
ok
