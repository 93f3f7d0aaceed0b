--TEST--
Safety redis tasks cannot use a persistent array without pooling
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=0
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$open = fn ($options) => new RedisArray(['127.0.0.1:' . setting('TEST_REDIS_PORT')], $options);
[$persistent, $key] = [$open(['pconnect' => true]), uniqid('clients:')];
holds($persistent->set($key, 'value'));
throws(Error::class, spawn(fn () => $persistent->get($key))->await(...), 'pooling_enabled=1');
throws(Error::class, spawn($open, ['pconnect' => true])->await(...), 'pooling_enabled=1');
same('value', await(spawn(fn () => $open([])->get($key))));
echo "ok\n";
?>
--EXPECT--
ok
