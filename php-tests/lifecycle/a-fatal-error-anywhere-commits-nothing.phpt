--TEST--
A fatal error anywhere commits nothing
--EXTENSIONS--
pcntl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/deaths.inc';

diesCleanly('fatal', 255, 'Cannot redeclare');
echo "ok\n";
?>
--EXPECT--
ok
