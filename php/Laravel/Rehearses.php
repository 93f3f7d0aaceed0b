<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use SensitiveParameter;

/**
 * Has a connector set up a Rehearsal instead of a connection.
 *
 * @internal
 */
trait Rehearses
{
    /**
     * @param string $dsn
     * @param array<array-key, mixed> $config
     * @param array<array-key, mixed> $options
     */
    public function createConnection(mixed $dsn, #[SensitiveParameter] array $config, array $options): Rehearsal
    {
        return new Rehearsal($dsn, $options);
    }
}
