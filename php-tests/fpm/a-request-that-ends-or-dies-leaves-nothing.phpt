--TEST--
A request that ends or dies leaves nothing
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/helpers.inc';

endsCleanlyUnderFpm(['normal', 'exit', 'exception', 'memory', 'hangup', 'finish']);
echo "ok\n";
?>
--EXPECT--
ok
