--TEST--
Tasks finish before shutdown functions and destructors
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

register_shutdown_function(fn () => [print('shutdown '), spawn(fn () => print('late '))]);
$object = new class {
    public function __destruct()
    {
        echo 'destructor';
    }
};
spawn(fn () => [delay(0.01), print('task ')]);
echo 'main ';
?>
--EXPECT--
main task shutdown late destructor
