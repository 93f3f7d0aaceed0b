--TEST--
A function that another connection creates while the pool runs keeps its state to its task
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    schema($db, 'latecomers', 'create function latecomers.early() returns int ' . $db->pick("language sql as 'select 1'", 'no sql return 1'));
    $pdo = $db->pooled(2, cache: 8);
    concurrently(2, fn () => row($pdo, 'select latecomers.early()'));
    foreach (['first_late', 'second_late'] as $name) {
        elsewhere($db, "create function latecomers.$name(mark int) returns " . $db->pick(
            "text language sql as $$ select set_config('app.mark', mark::text, false) $$",
            'int no sql begin set @mark = mark; return 1; end'
        ));
        same([[1, 1], [2, 2]], byTurns(2, function (int $number, Closure $pass) use ($pdo, $name) {
            row($pdo, "select latecomers.$name($number + 1)");
            $pass();
            return [inTask(markOf(...), $pdo), markOf($pdo)];
        }), $name);
        same([0, 0], concurrently(2, fn () => markOf($pdo)), "later tasks after $name");
    }
});

$db = behindPgbouncer($direct = Database::named('pgsql'));
$pdo = $db->pooled(1, unnamedStatements()[0]);
inTask(row(...), $pdo, 'select latecomers.early()');
elsewhere($direct, "create function latecomers.third_late() returns text language sql as $$ select set_config('app.mark', '3', false) $$");
same([0, 3], inTask(function () use ($db, $pdo) {
    row($pdo, 'select latecomers.third_late()');
    return [markOf($db->plain(unnamedStatements()[0])), markOf($pdo)];
}), 'another client of PgBouncer, and the task itself');
echo "ok\n";
?>
--EXPECT--
ok
