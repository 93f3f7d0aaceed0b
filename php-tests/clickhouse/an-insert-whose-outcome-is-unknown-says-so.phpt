--TEST--
An insert whose outcome is unknown says so
--FILE--
<?php

use Async\ClickHouse\ConnectionException;
use Async\ClickHouse\ServerException;
use Async\TimeoutException;

require __DIR__ . '/../support/init.php';

[$proxy, $client] = proxiedClickhouse();
$doubts = function (string $class, Closure $body) {
    try {
        $body();
    } catch (Throwable $failure) {
        same($class, get_class($failure));
        return substr_count($failure->getMessage(), 'The outcome of the insert is unknown');
    }
};
clickhouseTable('doubtful', 'n UInt8, slow UInt8 default sleepEachRow(3) + sleepEachRow(2.9) + sleepEachRow(2.8) + n');
$ways = [
    fn (string $table, array $row) => $client->insert($table, array_keys($row), [$row]),
    fn (string $table, array $row) => $client->query("/* a */ INSERT into $table (" . implode(', ', array_keys($row)) . ') select ' . implode(', ', $row)),
];
foreach ($ways as $insert) {
    $proxy->loseReplyTo('INSERT');
    same(1, $doubts(ConnectionException::class, fn () => $insert('doubtful', ['n' => 1, 'slow' => 0])));
    // The timeout and the five seconds after it must end before the server answers.
    same(1, $doubts(ConnectionException::class, fn () => Async\timeout(min(slack(0.3), 2), fn () => $insert('doubtful', ['n' => 1]))));
    same(0, $doubts(ServerException::class, fn () => $insert('missing', ['n' => 1])));
}
same(1, $doubts(ServerException::class, fn () => $client->query('insert into doubtful select throwIf(number = 5), 0 from numbers(9) settings max_block_size = 1')));
// One that is answered soon returns, and the timeout comes at the next wait.
clickhouseTable('doubtful', 'n UInt8, slow UInt8 default sleepEachRow(1) + n');
same(0, $doubts(TimeoutException::class, fn () => Async\timeout(min(slack(0.5), 5), fn () => [$client->insert('doubtful', ['n'], [[1]]), Async\delay(9)])));
same(1, $client->query('select count() from doubtful')->fetchOne());
same(0, $doubts(TimeoutException::class, fn () => Async\timeout(0.1, fn () => $client->query('select sleep(2)')->fetch())));
echo "ok\n";
?>
--EXPECT--
ok
