--TEST--
A retry sends the values that execute saw
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->table('changing');
$db->admin()->exec('insert into changing (v) values (1)');
$statement = $db->pooled(1, cache: 4)->prepare('select ?::text, * from changing');
$value = str_repeat('a', 50);
$statement->bindParam(1, $value);
$statement->execute();
$db->admin()->exec('alter table changing add w int');
$task = spawn(fn () => $statement->execute() ? $statement->fetch(PDO::FETCH_NUM) : null);
for (suspend(), $round = 0; !$task->isDone(); suspend()) {
    $value = str_pad('later' . $round++, 50, 'b');
}
holds($round > 0);
same([str_repeat('a', 50), 1, 1, null], await($task));
$statement->execute();
same($value, $statement->fetchColumn());
echo "ok\n";
?>
--EXPECT--
ok
