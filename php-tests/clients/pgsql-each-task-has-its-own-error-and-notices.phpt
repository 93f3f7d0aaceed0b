--TEST--
Pgsql each task has its own error and notices
--EXTENSIONS--
pgsql
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/links.php';

$link = pgLink();
$notify = fn (string $text) => pg_query($link, "do $$ begin raise notice '$text'; end $$");
$notify('main');
concurrently(3, function (int $number) use ($link, $notify) {
    $notify("task $number");
    @pg_query($link, $number ? "select missing_$number" : 'select 1');
    $error = pg_last_error($link);
    same($number > 0, str_contains($error, "missing_$number"));
    inTask(fn () => [pg_last_notice($link, PGSQL_NOTICE_CLEAR), $notify('child'), @pg_query($link, 'select other')]);
    same($error, pg_last_error($link));
    pg_connection_busy($link);
    same([$error, ['NOTICE:  main', "NOTICE:  task $number"]], [pg_last_error($link), pg_last_notice($link, PGSQL_NOTICE_ALL)]);
    pg_last_notice($link, PGSQL_NOTICE_CLEAR);
    pg_query($link, 'select 1');
    same(['', ''], [pg_last_error($link), pg_last_notice($link)]);
});
same(['', 'NOTICE:  main'], [pg_last_error($link), pg_last_notice($link)]);
$notify('again');
same(['NOTICE:  main', 'NOTICE:  again'], pg_last_notice($link, PGSQL_NOTICE_ALL));
echo "ok\n";
?>
--EXPECT--
ok
