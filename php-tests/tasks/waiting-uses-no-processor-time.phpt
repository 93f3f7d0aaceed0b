--TEST--
Waiting uses no processor time
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$used = fn () => ($usage = getrusage())['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'] + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
[$before, $switches] = [$used(), getrusage()['ru_nvcsw']];
concurrently(10, fn () => delay(0.5));
holds($used() - $before < slack(0.05) && getrusage()['ru_nvcsw'] - $switches < 30);
echo "ok\n";
?>
--EXPECT--
ok
