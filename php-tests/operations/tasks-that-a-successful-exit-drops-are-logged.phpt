--TEST--
Tasks that a successful exit drops are logged
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/mistakes.inc';

foreach (['exit(0);', 'exit;'] as $exit) {
    reports([2], 'await', mistakesOf(['', "spawn(fn () => delay(20)); spawn(fn () => delay(20)); delay(0.001); $exit"]));
}
reports([2], 'await', mistakesOf(['', 'spawn(fn () => print("never started")); exit(0);']));

same([], mistakesOf(['spawn(fn () => delay(20)); delay(0.001); exit(3);'], exitCode: 3), 'the script reports a failure itself');
same([], mistakesOf(['await(spawn(fn () => delay(0.001))); exit(0);']), 'every task has finished');
same([], mistakesOf(['await(spawn(fn () => exit(0)));']), 'the only task is the one that exits');
echo "ok\n";
?>
--EXPECT--
ok
