--TEST--
Persistent connections take turns too
--DESCRIPTION--
PDO itself never frees a persistent connection that it finds dead. So valgrind checks accesses here, but not leaks.
--ENV--
VALGRIND_OPTS=--trace-children-skip=* --leak-check=no
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    same(range(0, 5), concurrently(6, function ($number) use ($db) {
        delay($number * 0.004);
        return (int) scalar($db->plain([PDO::ATTR_PERSISTENT => true]), "select $number from ({$db->sleep(0.01)}) s");
    }));
    throws(TimeoutException::class, fn () => timeout(0.05, fn () => $db->plain([PDO::ATTR_PERSISTENT => true])->query($db->sleep(20))));
    same(1, scalar($db->plain([PDO::ATTR_PERSISTENT => true]), 'select 1'));
});
echo "ok\n";
?>
--EXPECT--
ok
