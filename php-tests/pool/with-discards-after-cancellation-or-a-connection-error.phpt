--TEST--
With discards after cancellation or a connection error
--FILE--
<?php

use Async\CancelledException;
use Async\Pool;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$pool = new Pool(fn () => new stdClass(), 1);
$failure = function (string $state) {
    $exception = new PDOException();
    (new ReflectionProperty(Exception::class, 'code'))->setValue($exception, $state);
    return $exception;
};
same('value', $pool->with(fn () => 'value'));
foreach ([new DomainException(), $failure('23000')] as $error) {
    same($error, throws(Exception::class, fn () => $pool->with(fn () => throw $error)));
}
same('1 0 0 1 0', stats($pool));
throws(PDOException::class, fn () => $pool->with(fn () => throw $failure('08006')));
throws(TimeoutException::class, fn () => timeout(0.001, fn () => $pool->with(fn () => delay(20))));
same(true, is_object(timeout(0.001, fn () => $pool->with(fn () => throws(CancelledException::class, fn () => delay(20))))));
same('0 0 0 3 3', stats($pool));

// The body gives the object back itself, and another task takes it.
$pool->with(fn ($object) => [$pool->release($object), await(spawn($pool->acquire(...)))]);
same('0 1 0 4 3', stats($pool));
echo "ok\n";
?>
--EXPECT--
ok
