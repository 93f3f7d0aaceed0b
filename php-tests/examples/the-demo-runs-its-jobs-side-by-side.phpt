--TEST--
The demo runs its jobs side by side
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$code, $output] = run([PHP_BINARY, __DIR__ . '/../../examples/demo.php']);
same([0, 1], [$code, preg_match('/^20 jobs on 4 connections took (0\.[5-9]|1\.[0-4])\d s.* 2870\.$/', $output)], $output);
echo "ok\n";
?>
--EXPECT--
ok
