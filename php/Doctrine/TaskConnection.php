<?php

// phpcs:disable PSR1.Files.SideEffects -- The class depends on DBAL's version.

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;

// DBAL 3 returns true from these methods, and DBAL 4 nothing.
if (method_exists(Connection::class, 'getEventManager')) {
    /** A connection that keeps its transaction depth true when its task is cancelled or its connection is lost. */
    class TaskConnection extends Connection
    {
        use TracksDepth;

        public function beginTransaction(): bool
        {
            $this->beginLevel();
            return true;
        }

        public function rollBack(): bool
        {
            $this->rollBackLevel();
            return true;
        }
    }
} else {
    class_alias(TaskConnection4::class, TaskConnection::class);
}
