--TEST--
Running out of memory anywhere commits nothing
--EXTENSIONS--
pcntl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/deaths.inc';

diesCleanly('memory', 255, 'Allowed memory size', ini: ['memory_limit' => '16M']);
echo "ok\n";
?>
--EXPECT--
ok
