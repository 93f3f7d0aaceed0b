--TEST--
Bad arguments leave the counters right
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

throws(ValueError::class, fn () => new Pool('time', 0), 'Argument #2 ($max) must be greater than or equal to 1');
throws(ValueError::class, fn () => new Pool('time', 1, maxLifetime: -1), '($maxLifetime)');
throws(ValueError::class, fn () => new Pool('time', 1, idleTimeout: NAN), '($idleTimeout)');
throws(TypeError::class, fn () => new Pool('time', 1, close: 5), '($close) must be a valid callback or null');

$object = new stdClass();
$pool = new Pool(fn () => $object, 2);
$pool->acquire();
throws(LogicException::class, $pool->acquire(...), 'already holds');
throws(ValueError::class, fn () => $pool->acquire(-1), '($timeout)');
throws(Error::class, fn () => $pool->__construct('time', 1), 'twice');
foreach ([new stdClass(), null, 5, 'text'] as $stranger) {
    throws(LogicException::class, fn () => $pool->release($stranger), 'Argument #1 ($conn) is not checked out');
    throws(LogicException::class, fn () => $pool->discard($stranger), 'not checked out');
}
same('0 1 0 1 0', stats($pool));

$pool = new Pool('time', 1);
throws(TypeError::class, $pool->acquire(...), 'must return an object, int returned');
throws(TypeError::class, $pool->acquire(...));
same('0 0 0 0 0', stats($pool));
echo "ok\n";
?>
--EXPECT--
ok
