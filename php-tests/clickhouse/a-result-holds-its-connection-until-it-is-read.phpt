--TEST--
A result holds its connection until it is read
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$client = clickhouse();
$busy = $client->getPool()->activeCount(...);
$result = $client->query('select number as n from numbers(4)');
same([['n' => 0], 1], [$result->fetch(), $busy()]);
same([[['n' => 1], ['n' => 2], ['n' => 3]], 0], [iterator_to_array($result), $busy()]);
same([null, [], null], [$result->fetch(), $result->fetchAll(), $result->fetchOne()]);
$result = $client->query('select 7, 8');
same([7, 0], [$result->fetchOne(), $busy()]);
same([[], null], [$client->query('select 1 where 0')->fetchAll(), $client->query('select 1 where 0')->fetchOne()]);
same([['a' => 1]], iterator_to_array(new IteratorIterator($client->query('select 1 as a')->getIterator())));

clickhouseTable('completed', 'v UInt8');
$result = $client->query('insert into completed select sleep(0.2)');
same([0, 1], [$busy(), $client->query('select count() from completed')->fetchOne()]);
same('1 0 0 1 0', stats($client->getPool()));
echo "ok\n";
?>
--EXPECT--
ok
