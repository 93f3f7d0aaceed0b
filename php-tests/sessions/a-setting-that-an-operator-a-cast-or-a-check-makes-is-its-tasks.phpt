--TEST--
A setting that an operator, a cast or a check constraint makes is its task's
--FILE--
<?php

require __DIR__ . '/sessions.inc';

$db = Database::named('pgsql');
$function = "create function hidden.enter(mark int) returns bool language sql as $$ select set_config('app.mark', mark::text, false) is not null $$";
$ways = [
    'select operator(hidden.!!) %d' => ['create operator hidden.!! (rightarg = int, function = hidden.enter)'],
    'select %d::hidden.entry' => [
        'create type hidden.entry as (is_made bool)',
        'create function hidden.entry_of(int) returns hidden.entry language sql as $$ select hidden.enter($1) $$',
        'create cast (int as hidden.entry) with function hidden.entry_of',
    ],
    'select %d::hidden.mark' => ['create domain hidden.mark int check (hidden.enter(value))'],
    'insert into hidden.marks values (%d)' => ['create table hidden.marks (v int check (hidden.enter(v)))'],
    'insert into hidden.others values (%d)' => ["create table hidden.others (v int check (set_config('app.mark', v::text, false) > ''))"],
];
foreach ($ways as $sql => $definitions) {
    schema($db, 'hidden', $function, ...$definitions);
    onEachPdo($db, function (PDO $pdo) use ($sql) {
        $seen = byTurns(3, function (int $number, Closure $letOthers) use ($pdo, $sql) {
            $before = markOf($pdo);
            $pdo->query(sprintf($sql, $number + 1))->fetchAll();
            $letOthers();
            return [$before, markOf($pdo), inTask(markOf(...), $pdo)];
        });
        same([[[0, 1, 1], [0, 2, 2], [0, 3, 3]], 0], [$seen, markOf($pdo)], $sql);
    });
}
echo "ok\n";
?>
--EXPECT--
ok
