--TEST--
An uncaught exception anywhere commits nothing
--EXTENSIONS--
pcntl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/deaths.inc';

// The pool absorbs what these hooks throw.
diesCleanly('exception', 255, 'Uncaught DomainException: the end', ['reset', 'ping', 'close']);
echo "ok\n";
?>
--EXPECT--
ok
