<?php

// Composer runs this in every request. It adapts those libraries that are installed.

declare(strict_types=1);

use Async\Bridge\Guzzle\TaskQueue;

if (!extension_loaded('async_pool')) {
    return;
}

// The bridge calls functions in Async\Internal, which may change from one series to the next.
(static function (string $series, string $loaded): void {
    if (!str_starts_with($loaded, "$series.")) {
        throw new RuntimeException("async-pool/bridge $series does not fit async_pool $loaded. Install the same version of both");
    }
})('0.2', (string) phpversion('async_pool'));

// Monolog takes a logger that is entered again and again for an endless loop, and drops the records.
if (property_exists('Monolog\Logger', 'logDepth')) {
    Async\isolate('Monolog\Logger', 'logDepth', inherit: false);
}

if (class_exists(GuzzleHttp\Promise\Utils::class)) {
    GuzzleHttp\Promise\Utils::queue(new TaskQueue());
    require_once __DIR__ . '/Guzzle/functions.php';
}

if (class_exists('Revolt\EventLoop')) {
    require __DIR__ . '/Revolt/install.php';
}

require_once __DIR__ . '/React/functions.php';
require_once __DIR__ . '/Predis/functions.php';
require_once __DIR__ . '/Predis/pooling.php';
