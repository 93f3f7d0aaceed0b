<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Doctrine\DBAL\Connection;

/**
 * What TaskConnection is under DBAL 4.
 *
 * @internal
 */
class TaskConnection4 extends Connection
{
    use TracksDepth;

    public function beginTransaction(): void
    {
        $this->beginLevel();
    }

    public function rollBack(): void
    {
        $this->rollBackLevel();
    }
}
