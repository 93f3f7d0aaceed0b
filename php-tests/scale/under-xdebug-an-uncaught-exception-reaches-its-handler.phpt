--TEST--
Under Xdebug an uncaught exception reaches its handler
--SKIPIF--
<?php

is_file(ini_get('extension_dir') . '/xdebug.so') || die('skip this PHP has no Xdebug');
?>
--FILE--
<?php

require __DIR__ . '/../support/init.php';

require __DIR__ . '/xdebug.inc';

sameUnderXdebug([7, ''], <<<'PHP'
    set_exception_handler(fn ($exception) => exit($exception->getCode()));
    spawn(fn () => [delay(5), print('late')]);
    suspend();
    throw new Exception('', 7);
    PHP);
echo "ok\n";
?>
--EXPECT--
ok
