--TEST--
A time without an offset is read as SQL reads it
--FILE--
<?php

require __DIR__ . '/../support/init.php';

date_default_timezone_set('America/Lima');
$times = ['2026-01-01 10:00:00', '2026-07-01T10:00:00', '2026-10-25 02:30:00', '2026-01-01'];
foreach ([[], ['settings' => ['session_timezone' => 'Asia/Tokyo']]] as $config) {
    $client = clickhouse($config);
    foreach (["DateTime('Europe/Berlin')", "Array(Nullable(DateTime64(9, 'Europe/Berlin')))", 'DateTime', 'DateTime64(3)'] as $type) {
        foreach ([...$times, ...str_contains($type, '64') ? ['2026-01-01 10:00:00.123456789'] : []] as $time) {
            [$value, $literal] = $type[0] === 'A' ? [[$time], "['$time']"] : [$time, "'$time'"];
            clickhouseTable('zoned', "t $type");
            $client->query("insert into zoned values ($literal)");
            $client->insert('zoned', ['t'], [[$value]]);
            same(2, $client->query("select count() from zoned where t = {t:$type}", ['t' => $value])->fetchOne(), "$time as $type");
        }
    }
}
clickhouseTable('zoned', "t DateTime('Europe/Berlin')");
$client->insert('zoned', ['t'], [['2026-01-01 10:00:00+03:00'], ['2026-01-01T07:00:00Z'], [new DateTime('2026-01-01 02:00')]]);
same([['t' => '2026-01-01 08:00:00']], $client->query('select distinct toString(t) t from zoned')->fetchAll());
// The clocks skip this time.
throws(ValueError::class, fn () => $client->insert('zoned', ['t'], [['2026-03-29 02:30:00']]), 'column "t"');
throws(ValueError::class, fn () => $client->query("select {t:DateTime('Europe/Berlin')}", ['t' => '2026-03-29 02:30:00']), '"t"');
echo "ok\n";
?>
--EXPECT--
ok
