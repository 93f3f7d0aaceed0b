--TEST--
A result is never silently short
--FILE--
<?php

use Async\ClickHouse\ClickHouseException;
use Async\ClickHouse\ConnectionException;
use Async\ClickHouse\ServerException;

require __DIR__ . '/../support/init.php';

[$proxy, $client] = proxiedClickhouse();
foreach ([10, 700, 100000] as $bytes) {
    $proxy->cutAfter($bytes);
    throws(ConnectionException::class, fn () => $client->query('select number from numbers(100000)')->fetchAll(), 'Lost the connection');
    same(1, $client->query('select 1')->fetchOne());
}
same('1 0 0 4 3', stats($client->getPool()));

foreach ([$client, clickhouse(['compression' => true])] as $client) {
    $result = $client->query('select number + throwIf(number = 2000000) as n from numbers(3000000)', [], ['settings' => ['max_block_size' => 50000]]);
    $error = throws(ClickHouseException::class, function () use ($result) {
        foreach ($result as $index => ['n' => $number]) {
            $index === $number or same($index, $number);
        }
    });
    same([ServerException::class, 395], [get_class($error), $error->getCode()]);
    same($error, throws(ServerException::class, $result->fetch(...)));
    same(62, throws(ServerException::class, fn () => $client->query('select from from'))->getCode());
}
echo "ok\n";
?>
--EXPECT--
ok
