<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use PDO;
use SensitiveParameter;

/**
 * Has a connector set up a RecordingPdo instead of a connection.
 *
 * @internal
 * @psalm-require-extends \Illuminate\Database\Connectors\Connector
 */
trait ConnectsToRecordingPdo
{
    /**
     * @param string $dsn
     * @param array<array-key, mixed> $config
     * @param array<array-key, mixed> $options
     */
    public function createConnection(mixed $dsn, #[SensitiveParameter] array $config, array $options): RecordingPdo
    {
        return new RecordingPdo($dsn, $options);
    }

    /**
     * @param array<array-key, mixed> $config
     * @param array<array-key, mixed> $options
     */
    public function open(string $dsn, #[SensitiveParameter] array $config, array $options): PDO
    {
        return parent::createConnection($dsn, $config, $options);
    }
}
