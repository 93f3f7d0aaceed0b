--TEST--
Each task has its own settings on a shared link
--EXTENSIONS--
mysqli
pgsql
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/links.php';

/** Each change is seen by its task and that task's children, and by nobody else. */
function staysWithItsTask(Closure $read, Closure ...$changes)
{
    $before = $read();
    $seen = concurrently(count($changes) + 1, function (int $number) use ($read, $changes, $before) {
        same($before, $read());
        ($changes[$number] ?? fn () => null)();
        $own = $read();
        same([$own, $own, $own], [inTask($read), $read(), $read()]);
        return $own;
    });
    same($seen, array_unique($seen, SORT_REGULAR), 'each has changed something');
    same([$before, $before], [end($seen), $read()]);
}

$link = mysqliLink();
$sql = function (string $sql) use (&$link) {
    return fn () => ask($link, $sql);
};
ask($link, "set time_zone = '+01:00', @tenant = 7");
staysWithItsTask($sql('select database()'), fn () => $link->select_db('information_schema'), $sql('use mysql'));
staysWithItsTask($sql('select @@time_zone'), $sql("set time_zone = '+02:00'"), fn () => $link->prepare('set @@session.time_zone = ?')->execute(['+03:00']));
staysWithItsTask($sql('select concat(@@foreign_key_checks, @@sql_mode, @@sql_select_limit)'), $sql("set foreign_key_checks = 0, sql_mode = 'ANSI'"), $sql('set sql_select_limit = 5'));
staysWithItsTask($sql('select year(now())'), $sql('set timestamp = 1000000000'));
staysWithItsTask($sql('select @@autocommit'), fn () => $link->autocommit(false));
staysWithItsTask($sql('select concat(hex(@tenant), collation(@tenant))'), $sql("set @tenant = 'é''s'"), $sql("select @tenant := x'ff00'"), $sql('set @tenant = null'));
staysWithItsTask(
    fn () => [$link->real_escape_string("\xbf\x27\xbf\x5c"), $link->character_set_name(), ask($link, 'select @@character_set_results')],
    fn () => $link->set_charset('gbk'),
    $sql('set names latin2'),
);
staysWithItsTask($sql('select @@sql_mode'), $sql("/*!40101 SET sql_mode = 'ANSI' */"));
inTask(fn () => throws(mysqli_sql_exception::class, $sql('set no_such_setting = 1'), 'no_such_setting'));

// The second byte of this character is a backslash.
$link->set_charset('sjis');
staysWithItsTask($sql('select @tenant'), $sql("set @name = '\x95\x5c', @tenant = 8"));

$link = pgLink();
ask($link, "set work_mem = '5MB'; set search_path = first; set app.tenant = 'main'");
staysWithItsTask($sql('show search_path'), $sql('set search_path = a, "B"'), $sql("set schema 'c'"));
staysWithItsTask($sql('show timezone'), $sql("set time zone 'Asia/Tokyo'"), $sql("do $$ begin set timezone = 'Europe/Oslo'; end $$"));
staysWithItsTask($sql('select current_user'), $sql('set role pg_monitor'), $sql('set session authorization pg_signal_backend'));
staysWithItsTask(
    $sql("select current_setting('app.tenant')"),
    $sql("select set_config('app.tenant', 'é''s', false)"),
    fn () => pg_query_params($link, 'select set_config($1, $2, false)', ['app.tenant', 'b']),
);
staysWithItsTask($sql("select current_setting('app.tenant') || current_setting('work_mem')"), $sql('reset all'));
staysWithItsTask($sql('show lock_timeout'), fn () => pg_prepare($link, '', "select set_config('lock_timeout', $1, false)") && pg_execute($link, '', ['5s']));
staysWithItsTask(fn () => pg_client_encoding($link), fn () => pg_set_client_encoding($link, 'LATIN2'));
inTask(function () use ($sql) {
    $sql("begin; set app.tenant = 'undone'")();
    $sql('rollback')();
    inTask($sql("set app.tenant = 'child'"));
    same('main', $sql('show app.tenant')());
});

pg_set_client_encoding($link, 'SJIS');
staysWithItsTask($sql('show app.tenant'), $sql("select e'\x95\x5c'; set app.tenant = 'after'"));

// What a task sets up on a link that it has opened is for all tasks.
Database::servers(function (Database $db) {
    [$set, $show] = $db->pick(["set app.role = 'a'", 'show app.role'], ["set @role = 'a'", 'select @role']);
    $link = inTask(fn () => [$link = linkTo($db), ask($link, $set)][0]);
    same(['a', 'a'], [inTask(ask(...), $link, $show), ask($link, $show)]);
});
echo "ok\n";
?>
--EXPECT--
ok
