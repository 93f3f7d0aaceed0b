--TEST--
A connect in one task does not turn warnings of another into exceptions
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [, $slow] = $db->proxied(0.02);
    $connecting = spawn($slow->plain(...));
    delay(0.005);
    same(1, count(warnings(fn () => fopen('/no/such/file', 'r'))));
    same(1, scalar(await($connecting), 'select 1'));
});
echo "ok\n";
?>
--EXPECT--
ok
