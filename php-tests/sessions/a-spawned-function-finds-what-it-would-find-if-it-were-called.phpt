--TEST--
A spawned function finds what it would find if it were called
--FILE--
<?php

// The trees run in this process, so that valgrind sees them.
$argv = [__FILE__, '1', getenv('USE_ZEND_ALLOC') === '0' ? '2' : '8'];
require __DIR__ . '/../support/random-trees.php';
?>
--EXPECT--
spawning gives what calling gives
