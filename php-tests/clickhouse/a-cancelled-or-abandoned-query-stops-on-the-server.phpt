--TEST--
A cancelled or abandoned query stops on the server
--FILE--
<?php

use Async\ClickHouse\ClickHouseException;
use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$client = clickhouse();
same(1, $client->query('select 1')->fetchOne(), 'the timeout does not fall into connecting');
$endless = 'select sum(sleepEachRow(0.01)) as endless from system.numbers settings max_block_size = 1';
within(1, fn () => throws(TimeoutException::class, fn () => timeout(slack(0.2), fn () => $client->query($endless))));
eventually(fn () => runningOnClickhouse('as endless') === 0);

$result = $client->query('select number as abandoned from system.numbers');
same(['abandoned' => 0], $result->fetch());
unset($result);
same(0, $client->query('select number as abandoned from system.numbers')->fetchOne());
eventually(fn () => runningOnClickhouse('as abandoned') === 0);

$result = $client->query('select number from system.numbers');
throws(TimeoutException::class, fn () => timeout(0.1, fn () => iterator_count($result)));
throws(ClickHouseException::class, $result->fetchAll(...), 'incomplete');
same([1, '1 0 0 5 4'], [$client->query('select 1')->fetchOne(), stats($client->getPool())]);
echo "ok\n";
?>
--EXPECT--
ok
