--TEST--
Under Xdebug a task may exit
--SKIPIF--
<?php

is_file(ini_get('extension_dir') . '/xdebug.so') || die('skip this PHP has no Xdebug');
?>
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/xdebug.inc';

sameUnderXdebug([7, ''], <<<'PHP'
    spawn(fn () => [delay(5), print('late')]);
    await(spawn(fn () => exit(7)));
    PHP);
echo "ok\n";
?>
--EXPECT--
ok
