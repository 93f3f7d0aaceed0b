--TEST--
Mysqli poll survives what other tasks do
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\await_all;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$database = Database::named('mysql');
foreach (['close', 'reassign'] as $action) {
    $link = new mysqli('127.0.0.1', $database->user, $database->password, port: $database->port());
    $link->query('select sleep(0.2)', MYSQLI_ASYNC);
    [$read, $failed, $rejected] = [[$link], [], []];
    $poller = spawn(function () use (&$read, &$failed, &$rejected) {
        return @mysqli_poll($read, $failed, $rejected, 2);
    });
    suspend();
    $action === 'close' ? $link->close() : $read = 5;
    [$results, $errors] = await_all([$poller]);
    holds($results ? $results[0] <= 1 : $errors[0] instanceof Error, $action);
}
echo "ok\n";
?>
--EXPECT--
ok
