<?php

// Predis calls these without a leading backslash, so it finds them before PHP's own.

declare(strict_types=1);

namespace Predis\Connection;

use Async\Bridge\Predis\Connecting;
use Async\Bridge\Predis\Socket;

/**
 * @param resource|null $context
 * @return resource|false
 */
function stream_socket_client(string $address, ?int &$code, ?string &$message, ?float $timeout, int $flags, mixed $context = null): mixed
{
    $stream = Connecting::begin(function () use ($address, &$code, &$message, $timeout, $flags, $context): mixed {
        return \stream_socket_client($address, $code, $message, $timeout, $flags, $context);
    });
    if ($stream !== false) {
        Socket::follow($stream);
    }
    return $stream;
}

/** @param resource $stream */
function stream_socket_enable_crypto(mixed $stream, bool $enable, ?int $method = null): bool|int
{
    return Connecting::begin(fn (): bool|int => \stream_socket_enable_crypto($stream, $enable, $method));
}

/** @param resource $stream */
function fwrite(mixed $stream, string $data): int|false
{
    $socket = Connecting::isUnderWay() ? null : Socket::of($stream);
    return $socket === null ? \fwrite($stream, $data) : $socket->write($stream, $data);
}

/** @param resource $stream */
function fgets(mixed $stream): string|false
{
    $read = function () use ($stream): string|false {
        return \fgets($stream);
    };
    return Connecting::isUnderWay() ? Connecting::withoutYielding($read) : (Socket::of($stream)?->readLine($stream) ?? $read());
}

/**
 * @param resource $stream
 * @param positive-int $length
 */
function fread(mixed $stream, int $length): string|false
{
    return Socket::of($stream)?->read($stream, $length) ?? \fread($stream, $length);
}

/** @param resource $stream */
function fclose(mixed $stream): bool
{
    Socket::of($stream)?->forget();
    return \fclose($stream);
}
