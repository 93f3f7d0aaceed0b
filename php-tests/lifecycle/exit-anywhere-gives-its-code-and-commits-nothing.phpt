--TEST--
Exit anywhere gives its code and commits nothing
--EXTENSIONS--
pcntl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/deaths.inc';

diesCleanly('exit', 7, '');
echo "ok\n";
?>
--EXPECT--
ok
