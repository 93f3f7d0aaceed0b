--TEST--
Totals come with their rows, and extremes are refused
--FILE--
<?php

use Async\ClickHouse\ClickHouseException;
use Async\ClickHouse\ServerException;

require __DIR__ . '/../support/init.php';

$select = "select number % 2 as odd, count() `a\tb`, max('\\n\\t\\\\\\0\\r\\'') text, min(toDateTime64(number, 9) + toIntervalNanosecond(1)) at, sum(0.1) f, null, toLowCardinality('x') l
    from numbers({n:UInt32}) group by odd";
foreach ([clickhouse(), clickhouse(['compression' => true, 'settings' => ['output_format_tsv_crlf_end_of_line' => 1]])] as $client) {
    $rows = $client->query("$select order by odd desc", ['n' => 5])->fetchAll();
    $totals = ['odd' => 0] + $client->query(str_replace('number % 2', '0::UInt8', $select), ['n' => 5])->fetch();
    $spellings = [
        "$select with totals order by odd desc", "/* ; */ $select WITH /**/ Totals order by odd desc; -- settings a = 1", "$select with totals order by odd desc -- end",
        "with 1 as one select * from ($select with totals settings max_threads = 1) order by odd desc settings max_block_size = 1, extremes = 0;",
    ];
    foreach ($spellings as $sql) {
        $result = $client->query($sql, ['n' => 5]);
        throws(ClickHouseException::class, $result->totals(...), 'Read all');
        same(described([$rows, $totals, $totals]), described([$result->fetchAll(), $result->totals(), $result->totals()]), $sql);
    }
}
$result = $client->query("$select with totals", ['n' => 1]);
same([1, 1, null, 0], [$result->fetch()["a\tb"], $result->totals()["a\tb"], $result->fetch(), $client->getPool()->activeCount()]);
$result = $client->query('select number, count() c from numbers(0) group by number with totals');
same([[], ['number' => 0, 'c' => 0]], [$result->fetchAll(), $result->totals()]);
$result = $client->query('select number n, count() c from numbers(100000) group by n with totals order by n desc');
same([range(99999, 0), 100000], [array_column($result->fetchAll(), 'n'), $result->totals()['c']]);
same(null, $client->query("select 'with totals'")->totals());
throws(ServerException::class, fn () => $client->query('select sleep(1), count() from numbers(1) group by number with totals settings max_execution_time = 0.1')->fetchAll(), 'Timeout');

clickhouseTable('summed', 'odd UInt8, n UInt64');
$client->query('insert into summed select number % 2 odd, count() from numbers(5) group by odd with totals');
same(2, $client->query('select count() from summed')->fetchOne());

foreach (['extremes', 'exact_rows_before_limit', 'rows_before_aggregation'] as $name) {
    throws(ValueError::class, fn () => $client->query('select 1', [], ['settings' => [$name => true]]), $name);
    throws(ValueError::class, fn () => $client->query("select 1 SETTINGS max_threads = 1, $name=1"), $name);
    same(1, $client->query("select 1 as $name where $name = 1")->fetchOne());
}
echo "ok\n";
?>
--EXPECT--
ok
