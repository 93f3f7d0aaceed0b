--TEST--
Safety mysqli closing wakes the waiting task
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
foreach ([fn ($close) => $close(), inDestructor(...), withoutSwitching(...)] as $where) {
    $link = $connect();
    $statement = $link->prepare('select sleep(2)');
    $tasks = [spawn(fn () => $statement->execute() && $statement->get_result()), spawn(fn () => $link->query('select 1'))];
    delay(0.05);
    $where(fn () => $link->close());
    within(1.0, fn () => throws(Error::class, $tasks[0]->await(...), 'closed'));
    within(1.0, fn () => throws(Throwable::class, $tasks[1]->await(...)));
}
echo "ok\n";
?>
--EXPECT--
ok
