--TEST--
Redis pool serves fifty tasks from four connections
--EXTENSIONS--
redis
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$environment = ['REDIS_HOST' => '127.0.0.1', 'REDIS_PORT' => setting('TEST_REDIS_PORT')] + getenv();
same([0, "50 visits over 4 connections\n"], run([PHP_BINARY, __DIR__ . '/../../examples/redis-pool.php'], $environment));
echo "ok\n";
?>
--EXPECT--
ok
