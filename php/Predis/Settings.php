<?php

declare(strict_types=1);

namespace Async\Bridge\Predis;

use Async\Internal\CallbackRunner;
use Async\Internal\TaskValue;
use Async\Internal\Turn;
use Error;
use Predis\Connection\NodeConnectionInterface;
use WeakMap;

/**
 * The last SELECT and AUTH of each task on one connection, as they were sent. An empty one stands for what its parameters say.
 *
 * @internal
 */
final class Settings
{
    /** @var WeakMap<NodeConnectionInterface, self>|null */
    private static ?WeakMap $all = null;

    /** @var array<string, TaskValue> */
    private array $commands = [];

    /**
     * A task has sent these before another one used the connection. They may be its set-up for all, or that task's own.
     *
     * @var array<string, true>
     */
    private array $unclear = [];

    /** @var array<int, true> By their ids, the latest tasks whose MULTI or WATCH has gone with the socket. */
    public array $interrupted = [];

    /** The id of the task that has connected first, until another one uses the connection. */
    private ?int $firstUser;

    private function __construct()
    {
        $this->firstUser = Turn::hasTasks() ? CallbackRunner::taskId() : null;
    }

    public static function of(NodeConnectionInterface $connection): self
    {
        self::$all ??= new WeakMap();
        return self::$all[$connection] ??= new self();
    }

    /** @return array<string, string> */
    public function own(string $nextCommand): array
    {
        if ($this->firstUser !== CallbackRunner::taskId()) {
            $this->firstUser = null;
        }
        $own = array_map(fn (TaskValue $command): ?string => $command->get(), $this->commands);
        foreach (array_keys($this->unclear) as $name) {
            if ($own[$name] === null && !in_array($nextCommand, ['SELECT', 'AUTH'], true)) {
                throw new Error(
                    "Cannot use a Predis client: another task has sent $name as the first to use it, which may or may not be meant for "
                    . "this one. Send $name here too, or put it into the client's parameters",
                );
            }
        }
        return array_map(strval(...), $own);
    }

    public function set(string $name, string $command): void
    {
        ($this->commands[$name] ??= new TaskValue())->set($command);
        // AUTH must come before SELECT.
        ksort($this->commands);
        if (!Turn::hasTasks()) {
            unset($this->unclear[$name]);
        } elseif ($this->firstUser !== null) {
            $this->unclear[$name] = true;
        }
    }

    /** The running task has closed the connection, so it expects the next one to be as the parameters say. */
    public function forgetOwn(): void
    {
        foreach ($this->commands as $command) {
            $command->set($command->get() === null ? null : '');
        }
    }

    public function shareOwn(): void
    {
        [$this->unclear, $this->firstUser] = [[], null];
        foreach ($this->commands as $command) {
            $command->setForAll($command->get());
        }
    }
}
