<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;
use Throwable;

/**
 * What BaseConnection is under DBAL 4.
 *
 * @internal
 */
class Dbal4BaseConnection extends Connection
{
    use TracksDepth;

    public function beginTransaction(): void
    {
        $this->beginLevel();
    }

    /** DBAL 4 forgets a transaction whose commit has failed, but a PDO that has lost its connection awaits the rollback. */
    public function commit(): void
    {
        try {
            parent::commit();
        } catch (Throwable $failure) {
            if (!$this->isTransactionActive() && $this->isConnected() && $this->pooledPdo()->inTransaction()) {
                $this->setDepth(1);
            }
            throw $failure;
        }
    }

    public function rollBack(): void
    {
        $this->rollBackLevel();
    }
}
