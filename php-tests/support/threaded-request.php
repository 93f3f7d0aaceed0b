<?php

// One request of threads.c. Whatever it reads back must carry its own mark, and not another thread's or an earlier request's.

use function Async\{channel, delay, isolate, spawn, timeout};

require __DIR__ . '/init.php';

final class Tenant
{
    public static int $mark = 0;
}

$base = THREAD * 1_000_000 + REQUEST * 1000;
isolate(Tenant::class, 'mark');
$pool = new Async\Pool(fn () => new stdClass(), max: 2);
$marks = channel(8);
concurrently(8, fn (int $task) => $pool->with(function () use ($base, $task, $marks) {
    Tenant::$mark = $base + $task;
    ob_start();
    echo Tenant::$mark;
    usleep(500);
    same([$base + $task, (string) ($base + $task)], [Tenant::$mark, ob_get_clean()]);
    $marks->send(Tenant::$mark);
}));
$marks->close();
$received = iterator_to_array($marks, false);
sort($received);
same(range($base, $base + 7), $received);

Database::servers(function (Database $db) use ($base) {
    $pdo = $db->kept(2, [PDO::ATTR_POOL_PIPELINE => REQUEST % 2 * 4]);
    same(null, inTask(scalar(...), $pdo, $db->pick("select nullif(current_setting('app.mark', true), '')", 'select @mark')));
    // Only the first request of a thread has nothing to reuse.
    same(REQUEST > 0, $pdo->getPool()->metrics()['kept']['reused'] > $db->pick(0, 1));
    concurrently(4, function (int $task) use ($pdo, $base) {
        same([[$base + $task]], outcome($pdo, 'select ? + 0', $base + $task));
        $pdo->beginTransaction();
        $pdo->prepare('insert into threaded (v) values (?)')->execute([$base + $task]);
        same($base + $task, scalar($pdo, 'select v from threaded where id = ' . $pdo->lastInsertId()));
        $task % 2 === 0 ? $pdo->commit() : $pdo->rollBack();
    });
    if (REQUEST % 10 === 5) {
        throws(Async\TimeoutException::class, fn () => timeout(0.02, fn () => $pdo->query($db->sleep(20))));
    }
    $pdo->exec($db->pick("set app.mark = '$base'", "set @mark = $base"));
    $db->pool(1)->with(fn (PDO $plain) => same($base, (int) scalar($plain, "select $base")));
});

$client = clickhouse();
concurrently(2, fn (int $task) => same($base + $task, $client->query('select {mark:Int64}', ['mark' => $base + $task])->fetchOne()));

echo '.';
if (REQUEST % 3 === 0) {
    spawn(fn () => delay(60));
    delay(0.001);
    exit;
}
