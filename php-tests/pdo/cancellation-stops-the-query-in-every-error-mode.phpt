--TEST--
Cancellation stops the query in every error mode
--FILE--
<?php

use Async\CancelledException;

use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    foreach ([PDO::ERRMODE_EXCEPTION, PDO::ERRMODE_WARNING, PDO::ERRMODE_SILENT] as $mode) {
        foreach (['exec', 'query', 'prepare'] as $method) {
            $pool = $db->pool(1, [PDO::ATTR_ERRMODE => $mode, PDO::ATTR_EMULATE_PREPARES => $method !== 'prepare']);
            $task = spawn(fn () => $pool->with(fn (PDO $pdo) => $method === 'prepare' ? $pdo->prepare($db->sleep(22))->execute() : $pdo->$method($db->sleep(22))));
            eventually(fn () => $db->running('sleep(22)') === 1);
            $task->cancel();
            same(null, within(0.5, fn () => throws(CancelledException::class, $task->await(...)))->getPrevious());
            same('0 0 0 1 1', stats($pool));
            eventually(fn () => $db->running('sleep(22)') === 0, 1.0);
            same(7, $pool->with(fn (PDO $pdo) => scalar($pdo, 'select 7')));
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
