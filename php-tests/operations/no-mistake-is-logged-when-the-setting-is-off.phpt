--TEST--
No mistake is logged when the setting is off
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/mistakes.inc';

$lines = [
    '$pdo = Database::named("sqlite")->pooled(2);',
    'await(spawn(fn () => $pdo->beginTransaction()));',
    'spawn(fn () => delay(20)); exit(0);',
];
same('1', ini_get('async_pool.log_mistakes'));
same(2, count(mistakesOf($lines)));
same([], mistakesOf($lines, ['async_pool.log_mistakes' => 0]));
echo "ok\n";
?>
--EXPECT--
ok
