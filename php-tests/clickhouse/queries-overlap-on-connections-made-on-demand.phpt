--TEST--
Queries overlap on connections made on demand
--FILE--
<?php

use function Async\await_all;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

[$proxy, $client] = proxiedClickhouse();
same([0, 10], [count($client->getPool()), $client->getPool()->metrics()['max']]);
[$results] = within(1.9, fn () => await_all(array_map(fn ($n) => spawn(fn () => $client->query("SELECT sleep(1), $n AS n")->fetchAll()), [1, 2, 3])));
same([1, 2, 3], array_map(fn ($rows) => $rows[0]['n'], $results));
same(array_fill(0, 3, 1), concurrently(3, fn () => $client->query('select 1')->fetchOne()));
same(['3 0 0 3 0', 3], [stats($client->getPool()), $proxy->counts()['connections']]);

$client = clickhouse(['pool' => ['max' => 2]]);
concurrently(8, fn () => $client->query('select sleep(0.02)')->fetchAll());
same('2 0 0 2 0', stats($pool = $client->getPool()));
same('Async\ClickHouse\Connection', $pool->with(get_class(...)));
unset($client);
same([true, 0], [$pool->isClosed(), count($pool)]);
echo "ok\n";
?>
--EXPECT--
ok
