<?php

use Async\Pool;
use Async\Task;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../lifecycle/deaths.inc';

['NUMBER' => $number, 'CAUSE' => $cause, 'MOMENT' => $moment, 'DRIVER' => $driver] = $_SERVER;
$database = Database::named($driver);
same(0, Task::current()->getId());
same(1, spawn(fn () => null)->getId());
$db = $database->pooled(2, cache: 4);
same('0 0 0 0 0', stats($db->getPool()));

if ($cause !== '') {
    $write = function () use ($db, $database) {
        $db->beginTransaction();
        $db->exec('insert into fpm_rows (v) values (1)');
        $db->query($database->sleep(0.05));
        delay(60);
        $db->commit();
    };
    array_map(fn () => spawn($write), range(1, 3));
    spawn(fn () => (new Pool(fn () => $database->plain(), 1))->with(fn () => delay(60)));
    if ($cause === 'handled') {
        set_exception_handler(fn () => print('handled'));
    }
    await(spawn(function () use ($cause, $moment) {
        $moment === 'connecting' ? suspend() : delay(0.02);
        echo 'dying ';
        dieOf($cause);
    }));
}

echo implode(' ', concurrently(4, function ($task) use ($db, $number) {
    $statement = $db->prepare('select cast(? as decimal) + ?');
    $statement->execute([$number, $task]);
    return (int) $statement->fetchColumn();
}));
