--TEST--
Fpm stays flat over ten thousand requests
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

function request(string $socket, array $parameters)
{
    $record = fn ($type, $body) => pack('CCnnxx', 1, $type, 1, strlen($body)) . $body;
    $pairs = '';
    foreach ($parameters + ['REQUEST_METHOD' => 'GET', 'SCRIPT_FILENAME' => __DIR__ . '/fpm-request.inc'] as $name => $value) {
        $pairs .= pack('NN', strlen($name) | 1 << 31, strlen($value) | 1 << 31) . $name . $value;
    }
    $client = stream_socket_client("unix://$socket");
    fwrite($client, $record(1, pack('nx6', 1)) . $record(4, $pairs) . $record(4, '') . $record(5, ''));
    for ([$reply, $output, $at] = [stream_get_contents($client), '', 0]; $at < strlen($reply); $at += 8 + $length + $padding) {
        ['type' => $type, 'length' => $length, 'padding' => $padding] = unpack('x/Ctype/x2/nlength/Cpadding', $reply, $at);
        $output .= $type === 6 ? substr($reply, $at + 8, $length) : '';
    }
    return explode("\r\n\r\n", $output, 2)[1] ?? 'no reply';
}

Database::servers(fn ($database) => $database->table('fpm_rows'));
$folder = scratch();
file_put_contents("$folder/fpm.conf", "error_log = $folder/log\n[test]\nlisten = $folder/socket\npm = static\npm.max_children = 1\nclear_env = no\nsecurity.limit_extensions = .inc\n");
$program = '/usr/sbin/php-fpm' . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
[$fpm] = background([$program, '-F', '-R', '-y', "$folder/fpm.conf", '-dmemory_limit=8M', '-doutput_buffering=0', '-ddisplay_errors=1', '-dhtml_errors=0', '-dlog_errors=0']);
$master = proc_get_status($fpm)['pid'];
$workerNow = fn () => (int) file_get_contents("/proc/$master/task/$master/children");
eventually(fn () => file_exists("$folder/socket") && $workerNow() > 0, 10);
$worker = $workerNow();
$usage = fn () => [(int) explode('RssAnon:', file_get_contents("/proc/$worker/status"))[1], count(scandir("/proc/$worker/fd"))];

$deaths = ['exit' => '', 'exception' => 'Uncaught DomainException', 'handled' => 'handled', 'fatal' => 'Cannot redeclare', 'memory' => 'Allowed memory size'];
for ($number = 0; $number < 10_000; $number++) {
    $round = intdiv($number, 25);
    $cause = $number % 25 > 0 ? '' : ($round % 101 === 3 ? 'time' : array_keys($deaths)[$round % 5]);
    // PostgreSQL starts a process for each connection, which is too slow for every request.
    $driver = $number % 25 < 2 && $round % 4 < 2 ? 'pgsql' : 'mysql';
    $moment = $round % 2 ? 'connecting' : 'querying';
    $output = request("$folder/socket", ['NUMBER' => $number, 'CAUSE' => $cause, 'DRIVER' => $driver, 'MOMENT' => $moment]);
    $what = "request $number, $driver, $cause while $moment";
    if ($cause === '') {
        same(implode(' ', range($number, $number + 3)), $output, $what);
    } else {
        holds(str_starts_with($output, 'dying') && str_contains($output, $deaths[$cause] ?? 'Maximum execution time'), "$what: $output");
    }
    if ($number === 1_999) {
        delay(0.2);
        $warm = $usage();
    }
}
delay(0.2);
same($worker, $workerNow(), file_get_contents("$folder/log"));
[$memory, $descriptors] = $usage();
holds($memory < $warm[0] + 1024 && $descriptors <= $warm[1], "from $warm[0] KiB and $warm[1] descriptors to $memory KiB and $descriptors");
Database::servers(fn ($database) => same([], $database->column('select v from fpm_rows')));
echo "ok\n";
?>
--EXPECT--
ok
