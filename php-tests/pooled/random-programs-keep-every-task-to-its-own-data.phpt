--TEST--
Random programs keep every task to its own data
--FILE--
<?php

// The programs run in this process, so that valgrind sees them. Four seeds in a row cover every kind of PDO.
$argv = [__FILE__, '1', getenv('USE_ZEND_ALLOC') === '0' ? '4' : '48'];
require __DIR__ . '/../support/random-programs.php';
?>
--EXPECTF--
%A
all invariants hold
