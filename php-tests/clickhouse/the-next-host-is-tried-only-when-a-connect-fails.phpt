--TEST--
The next host is tried only when a connect fails
--FILE--
<?php

use Async\ClickHouse\Client;
use Async\ClickHouse\ConnectionException;
use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

[$first, $second, $down] = [new Proxy(clickhouseConfig()['port']), new Proxy(clickhouseConfig()['port']), '127.0.0.1:' . freePort()];
$client = clickhouse(['host' => null, 'hosts' => [$down, '127.0.0.1', "127.0.0.1:$second->port"], 'port' => $first->port]);
clickhouseTable('failing_over', 'n UInt8');
$client->insert('failing_over', ['n'], [[1]]);
$first->loseReplyTo('INSERT');
throws(ConnectionException::class, fn () => $client->insert('failing_over', ['n'], [[2]]), "Lost the connection to ClickHouse at 127.0.0.1:$first->port");
same([2, 0], [$client->query('select count() from failing_over')->fetchOne(), $second->counts()['connections']]);

// A query is stopped on the host that runs it.
$client = clickhouse(['host' => null, 'hosts' => [$down, "127.0.0.1:$second->port"]]);
$client->query('select 1')->fetchAll();
throws(TimeoutException::class, fn () => timeout(slack(0.3), fn () => $client->query('select sum(sleepEachRow(0.01)) as elsewhere from numbers(3000) settings max_block_size = 1')));
eventually(fn () => runningOnClickhouse('as elsewhere') === 0);

$other = '127.0.0.1:' . freePort();
$error = throws(ConnectionException::class, fn () => (new Client(['hosts' => [$down, $other]]))->query('select 1'), $down);
holds(str_contains($error->getMessage(), $other));
foreach ([['hosts' => []], ['hosts' => 'a'], ['hosts' => ['a:0']], ['hosts' => ['a/b']], ['hosts' => ['a'], 'host' => 'b']] as $config) {
    throws(ValueError::class, fn () => new Client($config), '"hosts"');
}
holds(str_contains(print_r(new Client(['hosts' => ['::1', '[::1]:9']]), true), '[::1]:8123, [::1]:9'));
echo "ok\n";
?>
--EXPECT--
ok
