--TEST--
An exception that reaches the handler commits nothing
--EXTENSIONS--
pcntl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/deaths.inc';

[$stock] = script('set_exception_handler(fn () => null); throw new Exception();');
diesCleanly('handled', $stock, 'handled the end', ['reset', 'ping', 'close']);
echo "ok\n";
?>
--EXPECT--
ok
