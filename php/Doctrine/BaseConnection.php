<?php

// phpcs:disable PSR1.Files.SideEffects -- The class depends on DBAL's version.

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\Common\EventManager;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Doctrine\DBAL\Event\ConnectionEventArgs;
use Doctrine\DBAL\Events;

use function Async\isolate;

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
            if ($this->_conn !== null && !$this->hasReplicas) {
                return false;
            }
            $events = $this->_eventManager;
            if (!$events->hasListeners(Events::postConnect)) {
                return $this->hasReplicas ? parent::performConnect($this->chooseServer($connectionName)) : Connection::connect();
            }
            // In a task that continues its parent's session, the listeners would undo what the parent has set since.
            isolate($this, '_eventManager');
            [$this->_eventManager, $sessions] = [new EventManager(), $this->taskDriver->countSessions()];
            try {
                $hasConnected = self::performConnect($connectionName);
            } finally {
                $this->_eventManager = $events;
            }
            if ($this->taskDriver->countSessions() > $sessions) {
                $events->dispatchEvent(Events::postConnect, new ConnectionEventArgs($this));
            }
            return $hasConnected;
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
