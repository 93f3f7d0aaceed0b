<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Doctrine\DBAL\Driver\Connection as DriverConnection;

/**
 * What BaseConnection is under DBAL 4.
 *
 * @internal
 */
class Dbal4BaseConnection extends PrimaryReadReplicaConnection
{
    use ChoosesServer;
    use TracksDepth;

    protected function performConnect(?string $connectionName = null): DriverConnection
    {
        return $this->hasReplicas ? parent::performConnect($this->chooseServer($connectionName)) : Connection::connect();
    }

    public function beginTransaction(): void
    {
        $this->beginLevel();
    }

    public function commit(): void
    {
        $this->commitLevel();
    }

    public function rollBack(): void
    {
        $this->rollBackLevel();
    }
}
