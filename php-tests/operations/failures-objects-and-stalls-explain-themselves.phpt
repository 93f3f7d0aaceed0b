--TEST--
Failures, objects and stalls explain themselves
--FILE--
<?php

use Async\Pool;
use Async\Semaphore;

use function Async\{channel, delay, spawn, suspend};

require __DIR__ . '/../support/init.php';

[$code, $output] = script("\nspawn(fn () => inTask(fn () => 1) && throw new DomainException('Broken'))->named('import'); delay(5);");
same([255, 1], [$code, preg_match('/Uncaught DomainException: Broken.*\{Task #1 "import" \(spawned at \S+script.php:2\)\}/s', $output)], $output);
$failure = throws(DomainException::class, spawn(fn () => spawn(fn () => throw new DomainException())->named('inner')->await())->named('outer')->await(...));
same([true, false], [str_contains((string) $failure, '"inner"'), str_contains((string) $failure, '"outer"')]);

function shown(object $object)
{
    return preg_replace('/\s+/', ' ', print_r($object, true));
}
$channel = channel(3);
$channel->send('private');
same('Async\Channel Object ( [capacity] => 3 [count] => 1 [closed] => [senders] => 0 [receivers] => 0 ) ', shown($channel));
$semaphore = new Semaphore(1);
$semaphore->acquire();
$task = spawn($semaphore->acquire(...))->named('patient');
$states = [shown($task), [suspend(), shown($task)][1], shown($semaphore), [$semaphore->release(), $task->await(), shown($task)][2]];
foreach (['has not started', '[name] => patient [spawnedAt] => ' . __FILE__, '[available] => 0 [waiting] => 1', 'has returned'] as $step => $text) {
    holds(str_contains($states[$step], $text), $states[$step]);
}
$pool = Pool::pdo('sqlite:file:/shown?vfs=memdb', 'app', 'hunter2', max: 3);
$held = $pool->acquire();
same(1, preg_match('/\[max\] => 3 .*ACTIVE.* \[idle\] => 0 \[busy\] => 1 \[waiting\] => 0/', shown($pool)), shown($pool));
$client = new Async\ClickHouse\Client(['host' => 'localhost', 'user' => 'app', 'password' => 'hunter2']);
$batch = $client->insertBatch('events', ['id', 'name']);
same(1, preg_match('/\[address\] => localhost:8123 .*\[user\] => app .*Async\\\\Pool/', shown($client)), shown($client));
same(1, preg_match('/events.* => id .* => name .*\[count\] => 0/', shown($batch)), shown($batch));
same(false, str_contains(shown($pool) . shown($client) . shown($batch), 'hunter2'));

$stalls = function (string $code, string $limit = '0.1') {
    $spin = 'function spin() { for ($end = microtime(true) + 0.25; microtime(true) < $end;); }';
    $output = script("$spin $code", ['async_pool.stall_warning' => $limit, 'error_log' => '/dev/stderr'])[1];
    preg_match_all('/async_pool: Task #\d+ "hog".* ran for (\S+) s without waiting while other tasks were ready, until (.*) \(/', $output, $found);
    return array_map(fn ($seconds, $place) => $seconds >= 0.1 ? strtok($place, '(') : $seconds, $found[1], $found[2]);
};
$hog = 'spawn(fn () => [spin(), delay(0)])->named("hog");';
same(['Async\delay'], $stalls("$hog spawn(fn () => 1);"));
same(['its end'], $stalls('spawn(fn () => delay(0.05)); spawn(spin(...))->named("hog");'));
same(['its end'], $stalls('[$a, $b] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0); spawn(fn () => fgets($a));
    spawn(fn () => [fwrite($b, "\n"), spin()])->named("hog");'));
same([], $stalls("$hog spawn(fn () => 1);", '0'));
same([], $stalls('spawn(fn () => [spin(), spawn(fn () => 1)])->named("hog");'));
echo "ok\n";
?>
--EXPECT--
ok
