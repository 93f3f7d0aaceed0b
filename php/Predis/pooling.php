<?php

// The extension calls these for the objects that a pool's factory makes.

declare(strict_types=1);

namespace Async\Bridge\Predis;

use Predis\Client;
use Predis\Connection\NodeConnectionInterface;

/** @internal */
function isClient(object $object): bool
{
    return $object instanceof Client;
}

/** @internal */
function isUnfinished(Client $client): bool
{
    return unfinished($client) !== [];
}

/** @internal */
function rollBack(Client $client): void
{
    foreach (unfinished($client) as $connection) {
        Socket::of($connection->getResource())?->rollBack($connection);
    }
}

/** @internal */
function shareSettings(object $client): void
{
    foreach ($client instanceof Client ? connections($client) : [] as $connection) {
        Settings::of($connection)->shareOwn();
    }
}

/**
 * @internal
 * @return array<NodeConnectionInterface>
 */
function unfinished(Client $client): array
{
    $isOpen = fn (NodeConnectionInterface $node): bool => $node->isConnected() && Socket::of($node->getResource())?->isUnfinished() === true;
    return array_filter(connections($client), $isOpen);
}

/**
 * Of replicated servers only the one in use can have something open, and looking for the others would connect to them.
 *
 * @internal
 * @return array<NodeConnectionInterface>
 */
function connections(Client $client): array
{
    $connection = $client->getConnection();
    /** @var array<mixed> $all */
    $all = match (true) {
        $connection instanceof NodeConnectionInterface => [$connection],
        method_exists($connection, 'getCurrent') => [$connection->getCurrent()],
        // A cluster has no transactions.
        default => [],
    };
    return array_filter($all, fn (mixed $node): bool => $node instanceof NodeConnectionInterface);
}
