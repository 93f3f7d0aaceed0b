--TEST--
PostgreSQL keeps only plans that suit all values
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->admin()->exec("set client_min_messages = warning; drop table if exists jobs, kinds, growing cascade; drop sequence if exists job_reads;
    create table jobs (id serial primary key, state text, code varchar(9) unique, kind int, shop int, \"Number\" int, at timestamp, data jsonb, unique (shop, \"Number\"));
    insert into jobs select n, case when n > 20000 then 'new' else 'done' end, n, n % 3, n % 2, n, '2024-05-06', '{}' from generate_series(1, 20005) n;
    create table kinds (id int primary key, name text); insert into kinds values (0, 'a'), (1, 'b'), (2, 'c');
    create table growing (id int primary key) with (autovacuum_enabled = off); insert into growing values (1);
    create sequence job_reads; create view counted as select id, nextval('job_reads') from jobs;
    create index on jobs (state); analyze jobs, kinds, growing");
$cases = [
    [true, 'select state from jobs where id = ?', 7],
    [true, 'SELECT /* by code */ id FROM public.jobs WHERE code = ?;', '7'],
    [true, 'select id from jobs where shop = ? and "Number" = ?', 1, 7],
    [true, 'select name from kinds where id = ?', 1],
    [true, 'select c.id from jobs a join jobs b on b.id = a."Number" join jobs c on c.id = b."Number" where a.id = ? and c.at > ? and b.data = ?', 7, '2024-01-01 10:00', '{}'],
    [true, 'select name from jobs j join kinds k on k.id = j.kind where j.id = ?', 7],
    [true, "select count(*) from jobs where state = 'new'"],
    [false, 'select id from jobs where state = ? order by id limit 10', 'done'],
    [false, 'select count(*) from jobs where shop = ?', 1],
    [false, 'select count(*) from jobs where id > ?', 20000],
    [false, 'select count(*) from jobs where id = any (?)', '{1,2}'],
    [false, 'select count(*) from jobs where id = ? or state = ?', 7, 'new'],
    [false, 'select count(*) from kinds k join jobs j on j.kind = k.id where k.id = ?', 1],
    [false, 'select id from jobs order by state limit ?', 1],
    [false, "select count(*) from jobs where state = current_setting('app.state', true)"],
    [false, 'select count(*) from jobs where id = "Number" and state = ?', 'done'],
    [false, "select count(*) from jobs where state = 'new' and state = 'done'"],
    [false, 'select 1 / ? from jobs where id = ?', 1, 0],
    [false, 'select id from counted where id = 1'],
    [false, 'update jobs set kind = 1 where id = ?', 1],
];
$pdo = $db->pooled(1, cache: 32);
foreach ($cases as $case) {
    [$isKept, $sql] = $case;
    same(outcome($db->admin(), ...array_slice($case, 1)), warmUp($pdo, ...array_slice($case, 1)), $sql);
    same($isKept ? 9 : 0, runsOfKeptPlan($pdo, $sql), $sql);
}

$rowsRead = function (string $table, Closure $read) use ($pdo) {
    $count = fn () => scalar($pdo, "select seq_tup_read + idx_tup_fetch from pg_stat_xact_user_tables where relname = '$table'");
    return [$pdo->beginTransaction(), $before = $count(), $read(), $count() - $before, $pdo->commit()][3];
};
holds($rowsRead('jobs', fn () => same(5, count(outcome($pdo, $cases[7][1], 'new')))) < 100);

// A plan that was made under other settings of the planner is not used.
$sql = 'select b.state from jobs a join jobs b on b.id = a."Number" where a.id = ?';
inTask(fn () => [$pdo->exec('set enable_indexscan = off'), $pdo->exec('set enable_bitmapscan = off'), warmUp($pdo, $sql, 7)]);
holds($rowsRead('jobs', fn () => same([['done']], outcome($pdo, $sql, 7))) < 100);

// The planner evaluates a function that claims to be immutable, and stock PDO bears with that.
$db->admin()->exec("create or replace function tenant() returns int immutable language plpgsql as 'begin return current_setting(''app.tenant''); end';
    create view own_kind as select name from kinds where id = tenant();
    alter table kinds enable row level security; create policy own on kinds using (id = tenant()); grant select on kinds to pg_monitor");
foreach (['select name from own_kind', 'select name from kinds'] as $sql) {
    $read = fn (int $tenant) => [$pdo->exec('set role pg_monitor'), $pdo->exec("set app.tenant = $tenant"), warmUp($pdo, $sql)][2];
    $db->admin()->exec('grant select on own_kind to pg_monitor');
    same([[['b']], [['c']]], [inTask($read, 1), inTask($read, 2)], $sql);
}

// A table that was tiny grows, and nobody analyses it.
warmUp($pdo, $sql = 'select b.id from growing a join growing b using (id) where a.id = ?', 1);
same(9, runsOfKeptPlan($pdo, $sql));
$db->admin()->exec('insert into growing select generate_series(2, 50000)');
outcome($pdo, $sql, 1);
holds($rowsRead('growing', fn () => same([[49999]], outcome($pdo, $sql, 49999))) < 100);
$db->admin()->exec('drop table jobs, kinds, growing cascade; drop function tenant');
echo "ok\n";
?>
--EXPECT--
ok
