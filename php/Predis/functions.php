<?php

// Predis calls these without a leading backslash, so it finds them before PHP's own.

declare(strict_types=1);

namespace Predis\Connection;

use Async\Bridge\Predis\Connecting;

/**
 * @param resource|null $context
 * @return resource|false
 */
function stream_socket_client(string $address, ?int &$code, ?string &$message, ?float $timeout, int $flags, mixed $context = null): mixed
{
    return Connecting::begin(function () use ($address, &$code, &$message, $timeout, $flags, $context): mixed {
        return \stream_socket_client($address, $code, $message, $timeout, $flags, $context);
    });
}

/** @param resource $stream */
function stream_socket_enable_crypto(mixed $stream, bool $enable, ?int $method = null): bool|int
{
    return Connecting::begin(fn (): bool|int => \stream_socket_enable_crypto($stream, $enable, $method));
}

/** @param resource $stream */
function fgets(mixed $stream): string|false
{
    return Connecting::read(function () use ($stream): string|false {
        return \fgets($stream);
    });
}
