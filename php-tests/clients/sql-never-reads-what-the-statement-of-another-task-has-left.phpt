--TEST--
Sql never reads what the statement of another task has left
--EXTENSIONS--
mysqli
pgsql
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/links.php';

Database::servers(function (Database $db) {
    $db->table('left_behind');
    $link = linkTo($db);
    $insert = fn () => ask($link, 'insert into left_behind (v) values (1)');
    $id = fn () => (int) ask($link, $db->pick('select lastval()', 'select last_insert_id()'));
    $insert();
    same(1, inTask($id), 'it is inherited');
    same(1, $id());
    same(2, inTask(fn () => [$insert(), $id()][1]));
    throws(Error::class, $id, 'last insert id');
    ask($link, 'update left_behind set v = 2');
    throws(Error::class, $id, 'last insert id');
    $insert();
    same(3, $id());
    same([4, 5, 6], concurrently(3, fn () => [ask($link, 'begin'), $insert(), $id(), ask($link, 'commit')][2]));
});

$link = pgLink();
$execute = fn () => pg_fetch_result(pg_execute($link, '', []), 0, 0);
same(['0', '1', '2'], concurrently(3, fn (int $number) => pg_prepare($link, '', "select $number") ? $execute() : null));
pg_prepare($link, '', 'select 7');
same(['7', '7'], concurrently(2, $execute));
inTask(pg_prepare(...), $link, '', 'select 8');
throws(Error::class, $execute, 'the unnamed prepared statement');

$link = mysqliLink();
inTask(function () use ($link) {
    foreach (['select found_rows()' => '2', 'select row_count()' => '-1', 'show count(*) warnings' => '0'] as $sql => $expected) {
        ask($link, 'select 1 union select 2');
        same($expected, ask($link, $sql));
        inTask(ask(...), $link, 'select 1');
        throws(Error::class, fn () => ask($link, $sql), 'another task has used the connection');
    }
    ask($link, 'select 1 union select 2');
    ask($link, 'set @found = found_rows()');
    same('2', ask($link, 'select @found'));
    inTask(ask(...), $link, 'do last_insert_id(5)');
    ask($link, 'do last_insert_id(7)');
    same('7', ask($link, 'select last_insert_id()'));
});
echo "ok\n";
?>
--EXPECT--
ok
