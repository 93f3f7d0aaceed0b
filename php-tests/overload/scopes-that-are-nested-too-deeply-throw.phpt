--TEST--
Scopes that are nested too deeply throw
--INI--
zend.exception_ignore_args=1
--FILE--
<?php

use function Async\async;
use function Async\shield;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$wrappers = [fn ($body) => timeout(60, $body), async(...), shield(...)];
foreach ($wrappers as $wrap) {
    $nest = function (int $depth) use ($wrap, &$nest) {
        return $depth === 0 ? 'bottom' : $wrap(fn () => $nest($depth - 1));
    };
    same('bottom', inTask($nest, 100));
    // From PHP 8.3 on, its own check may come first.
    inTask(fn () => throws(Error::class, fn () => $nest(100_000), 'stack'));
    throws(Error::class, fn () => $nest(100_000), 'stack');
    (new Fiber(fn () => throws(Error::class, fn () => $nest(100_000), 'stack')))->start();
}
echo "ok\n";
?>
--EXPECT--
ok
