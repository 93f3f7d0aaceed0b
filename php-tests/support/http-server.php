<?php

// Answers GET /SECONDS/TEXT with that text after that long, in a process for each request. Its argument is a certificate.

pcntl_signal(SIGCHLD, SIG_IGN);
$context = stream_context_create(['ssl' => ['local_cert' => $argv[1] ?? null], 'socket' => ['backlog' => 128]]);
$server = stream_socket_server('tcp://127.0.0.1:0', context: $context);
echo explode(':', stream_socket_get_name($server, false))[1], "\n";
while ($client = stream_socket_accept($server, 300)) {
    if (pcntl_fork() > 0) {
        fclose($client);
        continue;
    }
    if (isset($argv[1]) && !@stream_socket_enable_crypto($client, true, STREAM_CRYPTO_METHOD_TLS_SERVER)) {
        exit;
    }
    [, $seconds, $text] = explode('/', explode(' ', fgets($client) . ' /')[1]) + ['', 0, ''];
    while (trim((string) fgets($client)) !== '') {
        continue;
    }
    // A client that hangs up ends the wait.
    [$read, $none] = [[$client], null];
    stream_select($read, $none, $none, 0, (int) ((float) $seconds * 1e6));
    @fwrite($client, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " . strlen($text) . "\r\n\r\n$text");
    exit;
}
