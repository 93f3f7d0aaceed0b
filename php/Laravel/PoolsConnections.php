<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\Init;
use PDO;
use SensitiveParameter;

/**
 * Lets a connector run its own set-up SQL on each connection that the pool opens.
 *
 * @internal
 */
trait PoolsConnections
{
    private PDO $opened;

    /** @param array<string, mixed> $config */
    public function pooled(#[SensitiveParameter] array $config): PDO
    {
        $options = $this->getOptions($config);
        $init = $options[PDO::ATTR_POOL_INIT] ?? null;
        $options[PDO::ATTR_POOL_ENABLED] = true;
        $options[PDO::ATTR_POOL_INIT] = function (PDO $pdo) use ($config, $init): void {
            // Several tasks may be setting up a connection at once.
            $connector = clone $this;
            $connector->opened = $pdo;
            $connector->connect($config);
            Init::run($pdo, $init);
        };
        return new PDO($this->getDsn($config), $config['username'] ?? null, $config['password'] ?? null, $options);
    }

    public function createConnection($dsn, #[SensitiveParameter] array $config, array $options): PDO
    {
        return $this->opened;
    }
}
