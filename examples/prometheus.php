<?php

// Serves the metrics of a busy pool in Prometheus's text format.
//
//   php examples/prometheus.php [PORT [POOL_NAME]]
//   curl http://127.0.0.1:9464/metrics

declare(strict_types=1);

use Async\Pool;
use Async\TimeoutException;

use function Async\delay;
use function Async\spawn;
use function Async\timeout;

/** @param array<string, string|int> $labels */
function sample(string $name, array $labels, int|float $value): string
{
    $pairs = [];
    foreach ($labels as $label => $text) {
        $pairs[] = $label . '="' . strtr((string) $text, ['\\' => '\\\\', '"' => '\"', "\n" => '\n']) . '"';
    }
    return "async_pool_$name{" . implode(',', $pairs) . "} $value\n";
}

function render(Pool $pool, string $poolName): string
{
    [$metrics, $labels, $text] = [$pool->metrics(), ['pool' => $poolName], ''];
    foreach (['idle', 'busy', 'waiting', 'min', 'max', 'peak'] as $name) {
        $text .= "# TYPE async_pool_$name gauge\n" . sample($name, $labels, $metrics[$name]);
    }
    foreach (['created', 'acquires', 'waits', 'timeouts', 'rejected'] as $name) {
        $text .= "# TYPE async_pool_{$name}_total counter\n" . sample("{$name}_total", $labels, $metrics[$name]);
    }
    foreach ([['discards', 'discards_total', 'reason'], ['statementCache', 'statement_cache_total', 'event']] as [$key, $name, $label]) {
        $text .= "# TYPE async_pool_$name counter\n";
        foreach ($metrics[$key] as $kind => $count) {
            $text .= sample($name, $labels + [$label => $kind], $count);
        }
    }
    foreach (['waitSeconds' => 'wait_seconds', 'holdSeconds' => 'hold_seconds'] as $key => $name) {
        $text .= "# TYPE async_pool_$name histogram\n";
        foreach ($metrics[$key]['buckets'] as $bound => $count) {
            $text .= sample("{$name}_bucket", $labels + ['le' => $bound], $count);
        }
        $text .= sample("{$name}_sum", $labels, $metrics[$key]['sum']) . sample("{$name}_count", $labels, $metrics[$key]['count']);
    }
    return $text;
}

/** @param resource $client */
function answer($client, Pool $pool, string $poolName): void
{
    $request = (string) stream_get_line($client, 8192, "\r\n\r\n");
    [$status, $body] = str_starts_with($request, 'GET /metrics ') ? ['200 OK', render($pool, $poolName)] : ['404 Not Found', ''];
    fwrite($client, "HTTP/1.1 $status\r\nContent-Type: text/plain; version=0.0.4\r\nContent-Length: " . strlen($body) . "\r\nConnection: close\r\n\r\n$body");
}

$poolName = $argv[2] ?? 'main';
$pool = Pool::pdo('sqlite:file:/metrics?vfs=memdb', max: 2);
$server = stream_socket_server('tcp://127.0.0.1:' . ($argv[1] ?? 9464)) ?: exit(1);
echo 'http://', stream_socket_get_name($server, false), "/metrics\n";

// Stands in for the application: three tasks compete for two connections.
for ($worker = 0; $worker < 3; $worker++) {
    spawn(function () use ($pool): never {
        while (true) {
            $pool->with(fn () => delay(0.02));
        }
    });
}

while ($client = stream_socket_accept($server, -1)) {
    spawn(function () use ($client, $pool, $poolName): void {
        try {
            timeout(5.0, fn () => answer($client, $pool, $poolName));
        } catch (TimeoutException) {
            // A client that stays silent is dropped.
        } finally {
            fclose($client);
        }
    });
}
