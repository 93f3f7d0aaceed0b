<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;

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

    public function commit(): void
    {
        $this->commitLevel();
    }

    public function rollBack(): void
    {
        $this->rollBackLevel();
    }
}
