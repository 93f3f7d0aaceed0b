--TEST--
Safety pgsql looking up a name waits for its turn
--EXTENSIONS--
pgsql
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

// PHP remembers the names for the whole request, so each case is a script of its own.
$others = [
    'return $value(pg_query($link, "select \'mine\', pg_sleep(0.1)"));',
    'pg_send_query($link, "select \'mine\'"); delay(0.1); return [$value(pg_get_result($link)), pg_get_result($link)][0];',
    '@pg_query($link, "begin; select 1 / 0"); delay(0.1); pg_query($link, "rollback"); return "mine";',
];
foreach (['pg_field_type' => 'name', 'pg_field_table' => 'pg_class'] as $ask => $answer) {
    foreach ($others as $other) {
        same([0, "$answer mine"], script(strtr(<<<'PHP'
            $db = Database::named('pgsql');
            $link = pg_connect(strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password");
            $earlier = pg_query($link, 'select relname from pg_class limit 1');
            $value = fn ($result) => pg_fetch_result($result, 0, 0);
            $other = spawn(function () use ($link, $value) { OTHER });
            suspend();
            echo ASK($earlier, 0), ' ', await($other);
            PHP, ['OTHER' => $other, 'ASK' => $ask])), $other);
    }
}
echo "ok\n";
?>
--EXPECT--
ok
