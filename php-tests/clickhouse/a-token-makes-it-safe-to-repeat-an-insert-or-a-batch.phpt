--TEST--
A token makes it safe to repeat an insert or a batch
--FILE--
<?php

use Async\ClickHouse\ConnectionException;

require __DIR__ . '/../support/init.php';

[$proxy, $client] = proxiedClickhouse();
$client->query('create or replace table once (n UInt32) engine = MergeTree order by n settings non_replicated_deduplication_window = 100');
$stored = fn () => $client->query('select arraySort(groupArray(n)) from once')->fetchOne();
$token = fn (string $token) => ['settings' => ['insert_deduplication_token' => $token]];

$proxy->loseReplyTo('INSERT');
throws(ConnectionException::class, fn () => $client->insert('once', ['n'], [[1]], $token('a')));
$client->insert('once', ['n'], [[1]], $token('a'));
$client->insert('once', ['n'], [[1]], $token('b'));
same([1, 1], $stored());

foreach ([1, 2] as $run) {
    $batch = $client->insertBatch('once', ['n'], $token('c') + ['max_rows' => 2]);
    foreach (range(2, 6) as $n) {
        $batch->append(['n' => $n]);
    }
    same([1, $run === 1 ? 6 : 7], [count($batch), count($stored())]);
    $batch->flush();
}
same([1, 1, 2, 3, 4, 5, 6], $stored());
throws(ValueError::class, fn () => $client->insertBatch('once', ['n'], ['max_rows' => 0]), '"max_rows"');
throws(ValueError::class, fn () => $client->insert('once', ['n'], [], ['max_rows' => 1]), 'unknown key');

$summary = $client->query('insert into once select number from numbers(10)')->summary();
same(['read_rows' => 10, 'read_bytes' => 80, 'written_rows' => 10, 'written_bytes' => 40, 'complete' => true], $summary);
$summary = fn (array $settings) => $client->query('select * from numbers(500000)', [], ['settings' => $settings])->summary();
same(false, $summary([])['complete']);
same([500_000, true], array_values(array_intersect_key($summary(['wait_end_of_query' => true]), ['read_rows' => 0, 'complete' => 0])));
echo "ok\n";
?>
--EXPECT--
ok
