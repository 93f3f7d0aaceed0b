--TEST--
A call still yields after another task has ended its old Fiber
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$db = Database::named('sqlite');
$db->table('locked');
[$holder, $other] = [$db->plain(), $db->plain()];
driverCall($other, 'sqliteCreateFunction', 'pause', fn () => Fiber::suspend());
$fiber = new Fiber(fn () => $other->query('select pause()')->fetchAll());
$holder->exec('begin immediate');
$writer = spawn(function () use ($db, $fiber) {
    $fiber->start();
    return $db->plain([PDO::ATTR_TIMEOUT => (int) slack(2)])->exec('insert into locked (v) values (1)');
});
delay(0.02);
$fiber->resume();
delay(0.1);
$holder->exec('commit');
same(1, await($writer));
echo "ok\n";
?>
--EXPECT--
ok
