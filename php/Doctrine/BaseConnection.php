<?php

// phpcs:disable PSR1.Files.SideEffects -- The class depends on DBAL's version.

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;

// DBAL 3 returns true from these methods, and DBAL 4 nothing.
if (method_exists(Connection::class, 'getEventManager')) {
    /**
     * The part of SharedConnection whose signatures depend on DBAL's version.
     *
     * @internal
     */
    class BaseConnection extends PrimaryReadReplicaConnection
    {
        use ChoosesServer;
        use TracksDepth;

        protected function performConnect(?string $connectionName = null): bool
        {
            return $this->hasReplicas ? parent::performConnect($this->chooseServer($connectionName)) : $this->_conn === null && Connection::connect();
        }

        public function beginTransaction(): bool
        {
            $this->beginLevel();
            return true;
        }

        public function commit(): bool
        {
            $this->commitLevel();
            return true;
        }

        public function rollBack(): bool
        {
            $this->rollBackLevel();
            return true;
        }
    }
} else {
    class_alias(Dbal4BaseConnection::class, BaseConnection::class);
}
