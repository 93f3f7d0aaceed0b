--TEST--
Safety redis a turn on an array lasts through its transaction
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$host = '127.0.0.1:' . setting('TEST_REDIS_PORT');
[$array, $key] = [new RedisArray([$host]), uniqid('clients:')];
$owner = spawn(function () use ($array, $host, $key) {
    $array->multi($host)->set($key, 'mine');
    delay(0.03);
    return $array->exec();
});
suspend();
same(['mine', [true]], [$array->get($key), await($owner)]);
await(spawn(fn () => $array->multi($host)->set($key, 'never')));
same('mine', $array->get($key));
echo "ok\n";
?>
--EXPECT--
ok
