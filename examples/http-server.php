<?php

// A small HTTP server. Each request runs in a task, and all tasks share one pooled PDO.
// It shows the pattern: it answers only GET, and is no replacement for a real web server.
//
//     DB_DSN='pgsql:host=127.0.0.1;dbname=app' DB_USER=app DB_PASSWORD=secret php examples/http-server.php 127.0.0.1:8080
//     curl http://127.0.0.1:8080/hello/world
//     curl http://127.0.0.1:8080/stats

declare(strict_types=1);

use Async\Semaphore;

use function Async\async;
use function Async\request;
use function Async\shutdownOn;
use function Async\spawn;
use function Async\timeout;

/** @return array{string, array<string, mixed>} the status and the body */
function respond(PDO $db, string $path): array
{
    if ($path === '/stats') {
        return ['200 OK', ['memory' => memory_get_usage(), 'pool' => $db->getPool()->stats()]];
    }
    if (!str_starts_with($path, '/hello/')) {
        return ['404 Not Found', ['error' => 'Not found']];
    }
    $statement = $db->prepare("select concat('Hello, ', cast(? as varchar(100)))");
    $statement->execute([rawurldecode(substr($path, strlen('/hello/')))]);
    return ['200 OK', ['greeting' => $statement->fetchColumn()]];
}

/**
 * Returns the path of the next request, or null if the client has left, is silent or sends anything but a GET.
 *
 * @param resource $client
 */
function readRequest($client): ?string
{
    $head = @stream_get_line($client, 8192, "\r\n\r\n");
    return preg_match('~^GET (/[^ ?]*)\S* HTTP/1\.1\b~', (string) $head, $match) ? $match[1] : null;
}

/** @param resource $client */
function serve(PDO $db, Semaphore $places, $client): void
{
    stream_set_timeout($client, 30);
    while (($path = readRequest($client)) !== null) {
        try {
            // When the task ends, its database connection goes back to the pool with no transaction left open.
            $handle = fn (): array => request(fn (): array => respond($db, $path));
            [$status, $data] = timeout(5.0, fn (): array => $places->withPermit($handle));
        } catch (Exception $failure) {
            error_log($failure->getMessage());
            [$status, $data] = ['500 Internal Server Error', ['error' => 'Internal error']];
        }
        $body = json_encode($data, JSON_INVALID_UTF8_SUBSTITUTE) . "\n";
        @fwrite($client, "HTTP/1.1 $status\r\nContent-Type: application/json\r\nContent-Length: " . strlen($body) . "\r\n\r\n$body");
    }
    fclose($client);
}

$db = new PDO(getenv('DB_DSN') ?: 'pgsql:host=127.0.0.1', getenv('DB_USER') ?: null, getenv('DB_PASSWORD') ?: null, [
    PDO::ATTR_POOL_ENABLED => true,
    PDO::ATTR_POOL_MAX => 10,
    PDO::ATTR_POOL_STMT_CACHE_SIZE => 16,
]);

$context = stream_context_create(['socket' => ['backlog' => 1024, 'tcp_nodelay' => true]]);
$server = stream_socket_server('tcp://' . ($argv[1] ?? '127.0.0.1:8080'), context: $context) ?: exit(1);
echo 'Listening on http://', stream_socket_get_name($server, false), "\n";

async(function () use ($server, $db): void {
    shutdownOn(SIGTERM, SIGINT);
    // More requests at a time would only wait for a database connection, each on a stack of its own.
    $places = new Semaphore(20);
    while (true) {
        if ($client = stream_socket_accept($server, -1)) {
            spawn(serve(...), $db, $places, $client);
        }
    }
});
