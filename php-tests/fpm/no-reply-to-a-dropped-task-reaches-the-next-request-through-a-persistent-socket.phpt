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

// A socket that the task has closed leaves its address to another one, which must stay.
file_put_contents($script = "$fpm->folder/closing.php", <<<'PHP'
    <?php
    $port = (int) getenv('TEST_REDIS_PORT');
    Async\spawn(fn () => [fwrite($socket = pfsockopen('localhost', $port), "PING\r\n"), fclose($socket), Async\delay(20)]);
    Async\delay(0.1);
    ($redis = new Redis())->pconnect('127.0.0.1', $port, 0, 'closing');
    $socket = pfsockopen('tcp://127.0.0.1', $port);
    fwrite($socket, "CLIENT ID\r\n");
    exit($redis->rawCommand('client', 'id') . fgets($socket));
    PHP);
same($fpm->request($script), $fpm->request($script));
echo "ok\n";
?>
--EXPECT--
ok
