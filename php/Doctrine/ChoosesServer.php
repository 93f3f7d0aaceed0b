<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

/**
 * A stock connection with replicas reads from the primary once it has written. So does a task here once any task has, because it may
 * have waited for that write.
 *
 * @internal
 * @psalm-require-extends \Doctrine\DBAL\Connections\PrimaryReadReplicaConnection
 */
trait ChoosesServer
{
    protected bool $hasReplicas = false;
    /** How often any task has asked for the primary. */
    private int $writes = 0;
    /** That count when the task last asked for a replica or closed the connection. It starts with its parent's. */
    private int $writesPassedOver = 0;

    /** Takes and returns what DBAL's performConnect() takes. */
    private function chooseServer(?string $asked): ?string
    {
        match ($asked) {
            'primary' => $this->writes++,
            'replica' => $this->passOverWrites(),
            default => null,
        };
        return $asked ?? ($this->writes > $this->writesPassedOver && !$this->isConnectedToPrimary() ? 'primary' : null);
    }

    private function passOverWrites(): void
    {
        $this->writesPassedOver = $this->writes;
    }
}
