<?php

declare(strict_types=1);

namespace Async\Bridge\Predis;

use Async\Internal\CallbackRunner;
use Async\Internal\Turn;
use Error;
use Predis\Connection\NodeConnectionInterface;
use Predis\Connection\PhpiredisStreamConnection;
use Throwable;

/**
 * A socket of Predis. A task has its turn on it from a command until it has read all replies, and through MULTI and WATCH.
 *
 * @internal
 */
final class Socket
{
    /** @var array<int, self> By the number of the stream. */
    private static array $all = [];

    private readonly Turn $turn;
    private readonly Exchange $exchange;

    /** @var array<string, string> The SELECT and the AUTH that are in force. */
    private array $inForce = [];

    /** The id of the task that has sent the last command. */
    private int $user = 0;

    /** A call was interrupted, so nobody knows what the server will send next. */
    private bool $isBroken = false;

    private function __construct(private readonly int $number, private readonly Settings $settings)
    {
        [$this->turn, $this->exchange] = [new Turn(), new Exchange()];
    }

    /** @param resource $stream */
    public static function follow(mixed $stream): void
    {
        $connection = self::caller();
        // That one reads its replies in a way that we do not see.
        if ($connection !== null && !$connection instanceof PhpiredisStreamConnection) {
            self::$all[(int) $stream] ??= new self((int) $stream, Settings::of($connection));
        }
    }

    public static function of(mixed $stream): ?self
    {
        return self::$all[(int) $stream] ?? null;
    }

    /** @param resource $stream */
    public function write(mixed $stream, string $data): int|false
    {
        $found = [];
        // Otherwise it is the rest of a command.
        $name = preg_match('/\A\*\d+\r\n\$\d+\r\n(\w+)\r\n/', $data, $found) === 1 ? strtoupper($found[1]) : null;
        if ($name !== null && !$this->begin($stream, $name)) {
            $connection = self::caller() ?? throw new Error('The Redis connection was closed while this task was waiting for it');
            if (self::of($stream) !== null) {
                $this->close($connection);
            }
            /** @var resource $next */
            $next = $connection->getResource();
            return \Predis\Connection\fwrite($next, $data);
        }
        if ($name !== null) {
            $this->exchange->noteCommand($name, $data);
        }
        try {
            return \fwrite($stream, $data);
        } catch (Throwable $interruption) {
            throw $this->noteInterruption($interruption);
        } finally {
            $this->endTurnIfFree();
        }
    }

    /** @param resource $stream */
    public function readLine(mixed $stream): string|false
    {
        try {
            $line = \fgets($stream);
        } catch (Throwable $interruption) {
            throw $this->noteInterruption($interruption);
        }
        foreach ($line === false ? [] : $this->exchange->noteLine($line) as $name => $command) {
            $this->inForce[$name] = $command;
            $this->settings->set($name, $command);
        }
        $this->endTurnIfFree();
        return $line;
    }

    /**
     * @param resource $stream
     * @param positive-int $length
     */
    public function read(mixed $stream, int $length): string|false
    {
        try {
            $bytes = \fread($stream, $length);
        } catch (Throwable $interruption) {
            throw $this->noteInterruption($interruption);
        }
        $this->exchange->noteBytes(strlen((string) $bytes));
        $this->endTurnIfFree();
        return $bytes;
    }

    /** It is being closed. The tasks that wait for it go on to the connection's next socket. */
    public function forget(): void
    {
        if ($this->user === CallbackRunner::taskId()) {
            $this->settings->forgetOwn();
        } else {
            $this->noteLoss();
        }
        $this->drop();
    }

    public function isUnfinished(): bool
    {
        return $this->isBroken || $this->exchange->isSubscribed || $this->exchange->needsTurn();
    }

    /** Ends whatever is open, for whichever task has begun it. */
    public function rollBack(NodeConnectionInterface $connection): void
    {
        $this->turn->end();
        $this->turn->take();
        unset($this->settings->interrupted[$this->user]);
        /** @var resource $stream */
        $stream = $connection->getResource();
        if (!$this->undo($stream)) {
            $this->close($connection);
        }
        $this->turn->end();
    }

    /**
     * Waits for the turn, and makes the socket as the running task expects it. False if that takes a new one.
     *
     * @param resource $stream
     */
    private function begin(mixed $stream, string $name): bool
    {
        $wasAbandoned = $this->turn->take();
        try {
            if (self::of($stream) === null || $this->isBroken || $wasAbandoned && !$this->undo($stream)) {
                $this->turn->end();
                return false;
            }
            $this->refuseIfInterrupted();
            return $this->exchange->isSubscribed ? $this->joinSubscription($name) : $this->restoreSettings($stream, $name);
        } catch (Throwable $refusal) {
            $this->endTurnIfFree();
            throw $refusal;
        }
    }

    /** The rest of a transaction must not run by itself on a new socket. */
    private function refuseIfInterrupted(): void
    {
        $task = CallbackRunner::taskId();
        if (!isset($this->settings->interrupted[$task])) {
            return;
        }
        unset($this->settings->interrupted[$task]);
        throw new Error('The MULTI or WATCH of this task was lost with the Redis connection. Begin again');
    }

    /** Any task may change a subscription, which is how one stops another's loop. */
    private function joinSubscription(string $name): bool
    {
        if ($this->user !== CallbackRunner::taskId() && !str_ends_with($name, 'SUBSCRIBE')) {
            throw new Error('Cannot use a Predis client on which another task has subscribed. Give the subscriber a client of its own');
        }
        return true;
    }

    /** @param resource $stream */
    private function restoreSettings(mixed $stream, string $nextCommand): bool
    {
        $this->user = CallbackRunner::taskId();
        foreach ($this->exchange->needsTurn() ? [] : $this->settings->own($nextCommand) as $name => $own) {
            if ($own === ($this->inForce[$name] ?? '')) {
                continue;
            }
            // Only a new connection logs in as its parameters say.
            if ($own === '' && $name === 'AUTH') {
                return false;
            }
            if (!$this->send($stream, $own === '' ? self::defaultSelect() : $own)) {
                throw new Error("Cannot use a Predis client that tasks share: the server has not accepted this task's $name again");
            }
            $this->inForce[$name] = $own;
        }
        return true;
    }

    private static function defaultSelect(): string
    {
        $database = (string) (int) (self::caller()?->getParameters()->toArray()['database'] ?? 0);
        return "*2\r\n\$6\r\nSELECT\r\n\$" . strlen($database) . "\r\n$database\r\n";
    }

    /**
     * False if only closing can end what is open.
     *
     * @param resource $stream
     */
    private function undo(mixed $stream): bool
    {
        if ($this->isBroken || $this->exchange->isSubscribed || $this->exchange->awaitsReply()) {
            return false;
        }
        $name = $this->exchange->isInMulti ? 'DISCARD' : 'UNWATCH';
        if (!$this->send($stream, "*1\r\n\$7\r\n$name\r\n")) {
            return false;
        }
        $this->exchange->noteCommand($name, '');
        $this->exchange->noteLine("+OK\r\n");
        return true;
    }

    /** @param resource $stream */
    private function send(mixed $stream, string $command): bool
    {
        try {
            $reply = \fwrite($stream, $command) === false ? false : \fgets($stream);
        } catch (Throwable $interruption) {
            throw $this->noteInterruption($interruption);
        }
        $this->isBroken = $reply === false;
        return $reply === "+OK\r\n";
    }

    private function noteInterruption(Throwable $interruption): Throwable
    {
        if (Turn::hasTasks()) {
            $this->isBroken = true;
            $this->noteLoss();
            $this->turn->end();
        }
        return $interruption;
    }

    private function noteLoss(): void
    {
        if ($this->exchange->isInMulti || $this->exchange->isWatching) {
            $this->settings->interrupted = [$this->user => true] + array_slice($this->settings->interrupted, 0, 1000, true);
        }
    }

    private function endTurnIfFree(): void
    {
        if (!$this->exchange->needsTurn()) {
            $this->turn->end();
        }
    }

    /** As it is not the script that closes it, each task keeps its settings. */
    private function close(NodeConnectionInterface $connection): void
    {
        $this->drop();
        $connection->disconnect();
    }

    private function drop(): void
    {
        unset(self::$all[$this->number]);
        $this->turn->end();
    }

    /** The connection from whose method this is called. */
    private static function caller(): ?NodeConnectionInterface
    {
        /** @var list<array{object?: object}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS, 12);
        foreach ($frames as $frame) {
            $object = $frame['object'] ?? null;
            if ($object instanceof NodeConnectionInterface) {
                return $object;
            }
        }
        return null;
    }
}
