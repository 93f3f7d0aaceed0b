--TEST--
Under Xdebug a task may outlive the script
--SKIPIF--
<?php

is_file(ini_get('extension_dir') . '/xdebug.so') || die('skip this PHP has no Xdebug');
?>
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/xdebug.inc';

sameUnderXdebug([0, 'main task'], <<<'PHP'
    spawn(fn () => [delay(0.01), print(' task')]);
    echo 'main';
    PHP);
echo "ok\n";
?>
--EXPECT--
ok
