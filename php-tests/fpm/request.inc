<?php

// A request that gets into STATE, and then ends as ENDING says. Without them, it reports what it finds.

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../lifecycle/deaths.inc';

['DRIVER' => $driver, 'WAY' => $way, 'STATE' => $state, 'ENDING' => $ending] = $_REQUEST + $_SERVER + ['WAY' => 'pooled', 'STATE' => '', 'ENDING' => ''];
$db = Database::named($driver);
$options = [PDO::ATTR_POOL_KEEP => 2, PDO::ATTR_EMULATE_PREPARES => false];
$pool = ['pooled' => fn () => $db->pooled(2, $options, 8), 'leased' => fn () => $db->pool(2, $options), 'plain' => fn () => null][$way]();
$lease = fn () => ['pooled' => fn () => $pool, 'leased' => fn () => $pool->acquire(), 'plain' => fn () => $db->plain([PDO::ATTR_EMULATE_PREPARES => false])][$way]();

if ($state === '') {
    $everyone = 0;
    echo json_encode(concurrently(2, function () use ($db, $lease, &$everyone) {
        $pdo = $lease();
        $leftovers = $db->pick(
            "select nullif(current_setting('kept.v', true), ''), to_regclass('kept_temp'), (select count(*) from pg_locks where pid = pg_backend_pid() and locktype = 'advisory')",
            "select @v, is_used_lock('kept_fpm'), last_insert_id()"
        );
        $found = [$pdo->inTransaction(), outcome($pdo, $leftovers), outcome($pdo, 'select count(*) from kept_fpm where v = ?', 1)];
        $pdo->beginTransaction();
        for ($everyone++; $everyone < 2;) {
            delay(0.001);
        }
        $pdo->commit();
        return $found;
    }));
    return;
}

$write = function (PDO $pdo) {
    $pdo->beginTransaction();
    $pdo->exec('update kept_fpm set v = 1');
    $pdo->exec('insert into kept_fpm (v) values (1)');
};
$enter = function (PDO $pdo) use ($state, $db, $write, &$held) {
    outcome($pdo, 'select count(*) from kept_fpm where v = ?', 1);
    if ($state === 'lock') {
        $pdo->exec($db->pick('set kept.v = 1; create temp table kept_temp (v int)', 'set @v = 1'));
        scalar($pdo, $db->pick('select pg_advisory_lock(4713)', "select get_lock('kept_fpm', 0)"));
    } elseif ($state !== 'idle') {
        $write($pdo);
    }
    if ($state === 'rows') {
        $db->driver === 'mysql' && $pdo->setAttribute(PDO::MYSQL_ATTR_USE_BUFFERED_QUERY, false);
        $held = [$rows = $pdo->query($db->series(5000))];
        $rows->fetch();
        $db->driver === 'pgsql' && $held[] = driverCall($pdo, 'pgsqlLOBOpen', driverCall($pdo, 'pgsqlLOBCreate'), 'w');
    }
};
if ($state === 'query') {
    $task = spawn(function () use ($lease, $enter, $db, &$hasEntered) {
        $enter($pdo = $lease());
        $hasEntered = true;
        $pdo->query($db->sleep(30));
    });
    eventually(function () use (&$hasEntered) {
        return $hasEntered;
    });
    delay(0.02);
} else {
    $enter($own = $lease());
}

echo 'ending ';
if ($ending === 'hangup') {
    for (ob_start(null, 1);; delay(0.005)) {
        echo str_repeat(' ', 8192);
        flush();
    }
} elseif ($ending === 'finish') {
    fastcgi_finish_request();
}
dieOf($ending);
// A script that ends normally waits for its tasks.
isset($task) && $task->cancel();
