--TEST--
Random migrations of every kind of object give with the cache what a plain PDO gives
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$admin = $db->admin();
$setUp = "set client_min_messages = warning; drop schema if exists early, late cascade; create schema early; create schema late; set search_path = late;
    create type mood as enum ('sad', 'glad'); create domain size as int check (value < 100);
    create table items (id int primary key, n int, word text, mood mood, size size, at timestamp);
    insert into items values (1, 16777217, 'Ada', 'sad', 7, '2024-05-06 07:08:09'), (2, 1, 'bob ', 'glad', 9, null);
    create table owners (id int primary key, name varchar(9) unique); insert into owners values (1, 'one'), (2, 'two');
    create view seen as select id, name from owners;
    create function shout(text) returns text language sql immutable as 'select upper(\$1)'";
$join = 'from items i join owners o on o.id = i.id where i.id = 1';
$statements = [
    ["select * $join"], ["select count(*) $join and n = ?", 16777217], ["select count(*) $join and word = ?", 'ada'],
    ["select count(*) $join and mood = ?", 'sad'], ["select count(*) $join and mood > ?", 'glad'], ["select count(*) $join and mood = 'sad'"],
    ["select ?::mood::text $join", 'glad'], ["select ?::size $join", 50], ["select count(*) $join and size = ?", '007'], ["select mood::text $join"],
    ["select length(name), shout(word) $join"], ["select length(name) $join"], ["select count(*) $join and at = ?", '2024-05-06 07:08:09'],
    ["select 'a' || n $join"], ['select * from items where id = ?', 1], ['select name from owners where name = ?', 'ONE'], ['select * from seen order by id'],
    ['select count(*) from late.items'], ['update items set word = ? where id = 2 returning word, tableoid::regclass', '007'],
    ['update items set mood = ?::mood where id = 2 returning mood', 'glad'],
];
$migrations = [
    'alter table items alter n type real', 'alter table items alter n type text', 'alter table items alter at type date', 'alter table items add extra int default 3',
    'alter table items alter size type text', 'alter table items drop extra', 'alter table items rename word to former; alter table items add word text default 1',
    'create extension citext schema late; alter table items alter word type citext', 'create extension citext schema late; alter table owners add nick citext',
    'drop view seen; alter table owners alter name type citext', 'drop extension citext cascade',
    "create table early.items (like late.items including all); insert into early.items (id, n, word) values (1, 5, 'early')", 'drop table early.items',
    "create table late.spare (like late.owners including all); insert into late.spare values (1, 'spare')",
    'alter table late.spare set schema early; alter table early.spare rename to owners', 'alter table early.owners rename to gone',
    "create view early.seen as select 9 as id, 'view' as name", "create or replace view late.seen as select id, 'other'::varchar(9) as name from late.owners",
    "alter type mood rename value 'sad' to 'x'; alter type mood rename value 'glad' to 'sad'; alter type mood rename value 'x' to 'glad'",
    "alter type mood rename to old_mood; create type late.mood as enum ('glad', 'sad'); alter table items alter mood type mood using mood::text::mood; drop type old_mood cascade",
    "create type early.mood as enum ('glad')", 'create domain early.size as text', 'alter domain size add check (value < 20)',
    "create function length(varchar) returns int language sql immutable as 'select -1'", 'drop function length(varchar)',
    "create function early.shout(text) returns text language sql immutable as 'select lower(\$1)'",
    "create function label(late.mood) returns text language sql immutable as 'select chr(99)'; create cast (late.mood as text) with function label as implicit",
    'drop function label cascade', 'create operator early.= (leftarg = int, rightarg = int, function = int4ne); drop operator early.= (int, int)',
];
$init = [PDO::ATTR_POOL_INIT => [$path = 'set search_path = early, late']];
$run = function (PDO $pdo, array $statement, bool $inTransaction) {
    $inTransaction && $pdo->beginTransaction();
    $outcomes = [outcome($pdo, ...$statement), outcome($pdo, 'select 1')];
    $inTransaction && $pdo->rollBack();
    return $outcomes;
};
[$plain, $reuses, $changes] = [$db->plain(), 0, 0];
$plain->exec($path);
for ($seed = 1; $seed <= (slack(1) > 1 ? 1 : 6); $seed++) {
    $random = new Random\Randomizer(new Random\Engine\Mt19937($seed));
    $admin->exec("$setUp; $path");
    foreach (array_slice($random->shuffleArray($migrations), 0, slack(1) > 1 ? 3 : 14) as $migration) {
        $pdo = $db->pipelined(1, $random->getInt(0, 1) * 8, $init, 32);
        $before = array_map(fn (array $statement) => warmUp($pdo, ...$statement), $statements);
        $reuses += count(array_filter($statements, fn (array $statement) => runsOfKeptPlan($pdo, $statement[0]) > 0));
        try {
            $admin->exec($migration);
        } catch (PDOException) {
            continue;
        }
        $inTransaction = $random->getInt(0, 1) === 1;
        $expected = array_map(fn (array $statement) => $run($plain, $statement, $inTransaction), $statements);
        $found = concurrently(count($statements), fn (int $number) => $run($pdo, $statements[$number], $inTransaction));
        array_map(fn ($one, $other, $statement) => same($one, $other, "seed $seed, $statement[0] after $migration"), $expected, $found, $statements);
        $changes += $before !== array_column($expected, 0);
    }
}
$admin->exec('drop schema early, late cascade');
holds($reuses > 20 && ($changes > 20 || slack(1) > 1), "$reuses plans were kept, and $changes migrations changed a result");
echo "ok\n";
?>
--EXPECT--
ok
