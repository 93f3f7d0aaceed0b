--TEST--
Safety pgsql each persistent link gets the notices of its own queries
--EXTENSIONS--
pgsql
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$dsn = strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password";
$links = [pg_pconnect($dsn), pg_pconnect($dsn), pg_pconnect($dsn)];
$notify = fn ($link, $text) => pg_query($link, "do $$ begin raise notice '$text'; end $$");
$seen = concurrently(3, fn ($number) => $notify($links[$number], $number) ? array_map(pg_last_notice(...), $links) : null);
same([['NOTICE:  0', '', ''], ['', 'NOTICE:  1', ''], ['', '', 'NOTICE:  2']], $seen);
pg_close(array_pop($links));
array_pop($links);
$notify($links[0], 'last');
same('NOTICE:  last', pg_last_notice($links[0]));
echo "ok\n";
?>
--EXPECT--
ok
