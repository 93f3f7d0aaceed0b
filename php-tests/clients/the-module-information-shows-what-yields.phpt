--TEST--
The module information shows what yields
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$code, $output] = run([PHP_BINARY, '--ri', 'async_pool']);
same(0, $code);
foreach (['socket streams and sleep', 'name lookups', ...array_filter(['pgsql', 'mysqli', 'redis', 'curl', 'pdo_pgsql', 'pdo_mysql'], extension_loaded(...))] as $name) {
    holds(str_contains($output, "\n$name => yields\n"), "$name in $output");
}
[$code, $output] = run([PHP_BINARY, '-dasync_pool.yield=0', '--ri', 'async_pool']);
same([0, false], [$code, str_contains($output, '=> yields')], $output);
echo "ok\n";
?>
--EXPECT--
ok
