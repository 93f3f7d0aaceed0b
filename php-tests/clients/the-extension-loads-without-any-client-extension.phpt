--TEST--
The extension loads without any client extension
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$php = [PHP_BINARY, '-n', '-dextension=' . setting('EXTENSION')];
$code = 'Async\spawn(fn () => print "other "); usleep(10000); echo (new Async\Pool(fn () => new stdClass(), 1))->with(get_class(...));';
same([0, 'other stdClass'], run([...$php, '-r', $code]));
[$code, $output] = run([...$php, '--ri', 'async_pool']);
same([0, false], [$code, str_contains($output, 'redis => yields')], $output);
echo "ok\n";
?>
--EXPECT--
ok
