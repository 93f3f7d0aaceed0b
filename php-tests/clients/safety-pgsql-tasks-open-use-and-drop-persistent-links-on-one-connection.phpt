--TEST--
Safety pgsql tasks open, use and drop persistent links on one connection
--EXTENSIONS--
pgsql
--FILE--
<?php

use function Async\suspend;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$dsn = strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password";
$ends = [fn ($link) => null, pg_close(...), fn ($link) => withoutSwitching(fn () => pg_close($link))];
$values = concurrently(12, function ($number) use ($dsn, $ends) {
    $link = pg_pconnect($dsn);
    $value = pg_fetch_result(pg_query($link, "select $number, pg_sleep(0.005)"), 0, 0);
    // Another task's query is under way by now.
    suspend();
    $ends[$number % 3]($link);
    return (int) $value;
});
same(range(0, 11), $values);
echo "ok\n";
?>
--EXPECT--
ok
