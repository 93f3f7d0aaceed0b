--TEST--
A request that runs out of time leaves nothing
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/helpers.inc';

endsCleanlyUnderFpm(['time']);
echo "ok\n";
?>
--EXPECT--
ok
