--TEST--
Http server has no errors and flat memory under load
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$environment = ['DB_DSN' => $db->dsn, 'DB_USER' => $db->user, 'DB_PASSWORD' => $db->password] + getenv();
[$server, , $output] = background([PHP_BINARY, __DIR__ . '/../../examples/http-server.php', '127.0.0.1:0'], $environment);
$url = trim(substr(fgets($output), strlen('Listening on ')));
$get = fn ($path) => json_decode(fgets(fopen("$url$path", 'r', context: stream_context_create(['http' => ['ignore_errors' => true]]))), true);
same(['greeting' => 'Hello, a b'], $get('/hello/a%20b'));
same(['error' => 'Not found'], $get('/other'));

// Returns the bytes on PHP's heap, and the resident bytes, which include the extension's own.
$memoryAfterLoad = function (int $seconds) use ($url, $get, $server) {
    [$code, $report] = run(['wrk', '-t1', '-c200', "-d{$seconds}s", '--timeout', '10s', "$url/hello/world"]);
    same(0, $code, $report);
    holds(!preg_match('/Socket errors|Non-2xx/', $report) && preg_match('/(\d+) requests in/', $report, $match) && $match[1] > 200, $report);
    $process = '/proc/' . proc_get_status($server)['pid'];
    eventually(fn () => count(glob("$process/fd/*")) < 40);
    preg_match('/VmRSS:\s*(\d+)/', file_get_contents("$process/status"), $resident);
    return [$get('/stats')['memory'], $resident[1] * 1024];
};
[$before, $after] = [$memoryAfterLoad(2), $memoryAfterLoad(3)];
holds($after[0] - $before[0] < 256 << 10, "the heap went from $before[0] to $after[0]");
holds($after[1] - $before[1] < 2 << 20, "resident memory went from $before[1] to $after[1]");
['busy' => $busy, 'created' => $created, 'discarded' => $discarded] = $get('/stats')['pool'];
same([0, 10, 0], [$busy, $created, $discarded]);
echo "ok\n";
?>
--EXPECT--
ok
