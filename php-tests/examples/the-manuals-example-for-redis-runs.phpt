--TEST--
The manual's example for Redis runs
--EXTENSIONS--
redis
--FILE--
<?php

require __DIR__ . '/../support/init.php';

same(1, preg_match('/^```php redis\n(.*?)^```\n\n```text\n(.*?)^```$/ms', file_get_contents(__DIR__ . '/../../docs/redis.md'), $example));
file_put_contents($file = scratch() . '/example.php', str_replace('6379', setting('TEST_REDIS_PORT'), $example[1]));
same([0, $example[2]], run([PHP_BINARY, $file]));
echo "ok\n";
?>
--EXPECT--
ok
