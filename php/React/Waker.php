<?php

declare(strict_types=1);

namespace Async\Bridge\React;

use Closure;
use React\EventLoop\LoopInterface;
use RuntimeException;

/**
 * A socket that keeps a loop running while it has tasks, and wakes it when one ends.
 *
 * @internal
 */
final class Waker
{
    /** @var array<string, self> By the process and the loop, for as long as a task is pending. */
    private static array $all = [];

    private int $pendingTasks = 0;
    /** @var list<Closure(): void> */
    private array $callbacks = [];
    /** @var resource */
    private mixed $input;
    /** @var resource */
    private mixed $output;

    private function __construct(private LoopInterface $loop, private string $key)
    {
        [$this->input, $this->output] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, STREAM_IPPROTO_IP)
            ?: throw new RuntimeException('Cannot make the pair of sockets that wakes the event loop');
        $loop->addReadStream($this->output, $this->onReadable(...));
    }

    /** Registers one task. The loop runs on until wake() has been called for it. */
    public static function register(LoopInterface $loop): self
    {
        $key = (int) getmypid() . ' ' . spl_object_id($loop);
        $waker = self::$all[$key] ??= new self($loop, $key);
        $waker->pendingTasks++;
        return $waker;
    }

    /** @param Closure(): void $callback for the loop to call */
    public function wake(Closure $callback): void
    {
        if (array_push($this->callbacks, $callback) === 1) {
            fwrite($this->input, '.');
        }
    }

    private function onReadable(): void
    {
        fread($this->output, 1);
        array_map($this->loop->futureTick(...), $this->callbacks);
        $this->pendingTasks -= count($this->callbacks);
        $this->callbacks = [];
        if ($this->pendingTasks === 0) {
            $this->loop->removeReadStream($this->output);
            unset(self::$all[$this->key]);
        }
    }
}
