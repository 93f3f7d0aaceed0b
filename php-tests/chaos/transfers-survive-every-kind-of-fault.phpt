--TEST--
Transfers survive every kind of fault
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$code, $output] = run([PHP_BINARY, __DIR__ . '/../support/chaos.php', '6', '1']);
same(0, $code, substr($output, -1400));
holds(str_ends_with($output, " descriptors\nall invariants hold\n") && str_contains($output, 'restart=1'), $output);
same([], preg_grep('/Warning|Notice|Deprecated/', explode("\n", $output)));
echo "ok\n";
?>
--EXPECT--
ok
