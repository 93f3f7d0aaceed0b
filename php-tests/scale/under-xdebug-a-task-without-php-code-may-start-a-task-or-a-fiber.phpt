--TEST--
Under Xdebug a task without PHP code may start a task or a Fiber
--SKIPIF--
<?php

is_file(ini_get('extension_dir') . '/xdebug.so') || die('skip this PHP has no Xdebug');
?>
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/xdebug.inc';

sameUnderXdebug([0, 'fiber task'], <<<'PHP'
    $fiber = new Fiber(fn () => print('fiber '));
    awaitAll(spawn(delay(...), 0.01), spawn($fiber->start(...)), spawn(usleep(...), 1000), spawn(fn () => print('task')));
    PHP);
echo "ok\n";
?>
--EXPECT--
ok
