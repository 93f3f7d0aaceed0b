--TEST--
Session state reaches no other task, and pins unless it is a setting
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $cases = $db->pick([
        ["/* c */ SeT -- x\n application_name = 'mine'", 'show application_name'],
        ["select 1; select Set_Config ('application_name', 'mine', false)", 'show application_name'],
        ['select pg_advisory_lock(7)', "select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()"],
        ['listen news', 'select count(*) from pg_listening_channels()'],
        ['select 1 as v into temp mine', "select to_regclass('mine')"],
    ], [
        ["# c\n SET @v = 'mine'", 'select @v'],
        ["select @v := 'mine'", 'select @v'],
        ['/*!40101 set names ascii */', 'select @@character_set_client'],
        ['use mysql', 'select database()'],
        ["do get_lock('mine', 0)", "select is_used_lock('mine') is null"],
    ], [
        ['create TEMP table mine (v)', 'select count(*) from sqlite_temp_master'],
        ['create table temp.mine (v)', 'select count(*) from sqlite_temp_master'],
        ['pragma foreign_keys = on', 'pragma foreign_keys'],
        ["attach ':memory:' as more", 'select count(*) from pragma_database_list where name = \'more\''],
    ]);
    $pdo = $db->pooled(1, cache: 4);
    foreach ($cases as [$change, $probe]) {
        $clean = await(spawn(fn () => scalar($pdo, $probe)));
        $owner = spawn(function () use ($pdo, $change, $probe) {
            str_contains($change, ';') ? $pdo->exec($change) : $pdo->query($change)->fetchAll();
            delay(slack(0.1));
            return scalar($pdo, $probe);
        });
        $other = spawn(fn () => scalar($pdo, $probe));
        same($clean, await($other), $change);
        // A setting is data, so its task has kept nobody waiting.
        same(preg_match('/lock|listen|temp|attach|40101/i', $change) === 1, $owner->isDone(), $change);
        holds(await($owner) !== $clean, $change);
    }
    same($db->pick(0, 0, 1), $pdo->getPool()->stats()['discarded']);
});
echo "ok\n";
?>
--EXPECT--
ok
