--TEST--
Options of a pool that is not enabled are logged
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/mistakes.inc';

reports([2], 'ATTR_POOL_KEEP has no effect', mistakesOf(['', 'new PDO("sqlite::memory:", options: [PDO::ATTR_POOL_KEEP => 2]);']));
same([], mistakesOf(['new PDO("sqlite::memory:", options: [PDO::ATTR_POOL_ENABLED => false, PDO::ATTR_POOL_KEEP => 2]);']), 'off on purpose');
same([], mistakesOf(['Async\Pool::pdo("sqlite::memory:", options: [PDO::ATTR_POOL_INIT => ["select 1"]])->acquire();']), 'Pool::pdo() honours it');
echo "ok\n";
?>
--EXPECT--
ok
