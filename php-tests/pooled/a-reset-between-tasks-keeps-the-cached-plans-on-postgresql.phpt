--TEST--
A reset between tasks keeps the cached plans on PostgreSQL
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$sql = "select prepare_time::text from pg_prepared_statements where statement = 'select 13'";
$leftovers = "select current_setting('work_mem'), to_regclass('dirt'), (select count(*) from pg_listening_channels()), (select count(*) from pg_cursors where is_holdable),
    (select count(*) from pg_prepared_statements where from_sql), (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()), current_user";
$dirt = "set work_mem = '7MB'; create temp table dirt (v int); listen news; declare held cursor with hold for select 1; prepare own as select 1;
    select pg_advisory_lock(13); set role pg_monitor";
foreach ([fn () => [], fn () => [PDO::ATTR_POOL_DEDICATED => true]] as $options) {
    $pdo = $db->pooled(1, $options(), 8);
    $preparedAt = fn () => inTask(fn () => [warmUp($pdo, 'select 13'), outcome($pdo, $sql)][1]);
    // A session's first temporary table makes the server parse everything again.
    inTask(fn () => $pdo->exec($dirt));
    $first = $preparedAt();
    same(1, count($first));
    for ($round = 0; $round < 3; $round++) {
        inTask(fn () => $pdo->exec($dirt));
        same($first, $preparedAt());
        same(outcome($db->plain(), $leftovers), inTask(outcome(...), $pdo, $leftovers));
    }
}
echo "ok\n";
?>
--EXPECT--
ok
