<?php

declare(strict_types=1);

namespace Async\Bridge\Symfony;

use Async\Bridge\RequestBoundary;
use Async\Task;
use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\HttpKernel\Event\RequestEvent;

use function Async\Internal\awaitTasks;
use function Async\tasks;

/**
 * What ends with a request or a console command.
 *
 * @internal
 */
final class Lifecycle implements EventSubscriberInterface
{
    /** Null without the extension. */
    private readonly ?RequestBoundary $boundary;
    /** @var list<list<Task<mixed>>> For each running command, the tasks that are older. */
    private array $older = [];

    public function __construct(private readonly DoctrineServices $doctrine)
    {
        $this->boundary = extension_loaded('async_pool') ? new RequestBoundary() : null;
    }

    /** @return array<string, array{string, int}> */
    public static function getSubscribedEvents(): array
    {
        return [
            'kernel.request' => ['beginRequest', PHP_INT_MAX],
            'kernel.terminate' => ['endRequest', PHP_INT_MIN + 1],
            'console.command' => ['beginCommand', PHP_INT_MAX],
            'console.terminate' => ['endCommand', PHP_INT_MAX],
        ];
    }

    public function beginRequest(RequestEvent $event): void
    {
        if ($event->isMainRequest()) {
            $this->boundary?->end();
            $this->boundary?->begin($this->doctrine->beginRequest());
        }
    }

    public function endRequest(): void
    {
        $this->boundary?->end();
    }

    public function beginCommand(): void
    {
        $this->older[] = $this->boundary === null ? [] : tasks();
    }

    /** exit() may come next, and would drop them. */
    public function endCommand(): void
    {
        $older = array_pop($this->older) ?? [];
        if ($this->boundary !== null) {
            awaitTasks($older);
        }
    }
}
