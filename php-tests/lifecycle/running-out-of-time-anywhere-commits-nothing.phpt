--TEST--
Running out of time anywhere commits nothing
--EXTENSIONS--
pcntl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/deaths.inc';

diesCleanly('time', 255, 'Maximum execution time', ini: ['hard_timeout' => 0]);
echo "ok\n";
?>
--EXPECT--
ok
