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
final class Bell
{
    /** @var array<string, self> By the process and the loop, for as long as they expect a task. */
    private static array $all = [];

    private int $expected = 0;
    /** @var list<Closure(): void> */
    private array $rung = [];
    /** @var resource */
    private mixed $input;
    /** @var resource */
    private mixed $output;

    private function __construct(private LoopInterface $loop, private string $key)
    {
        [$this->input, $this->output] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, STREAM_IPPROTO_IP)
            ?: throw new RuntimeException('Cannot make the pair of sockets that wakes the event loop');
        $loop->addReadStream($this->output, $this->answer(...));
    }

    /** The loop runs on until the bell has been rung once more. */
    public static function expect(LoopInterface $loop): self
    {
        $key = (int) getmypid() . ' ' . spl_object_id($loop);
        $bell = self::$all[$key] ??= new self($loop, $key);
        $bell->expected++;
        return $bell;
    }

    /** @param Closure(): void $callback for the loop to call */
    public function ring(Closure $callback): void
    {
        if (array_push($this->rung, $callback) === 1) {
            fwrite($this->input, '.');
        }
    }

    private function answer(): void
    {
        fread($this->output, 1);
        array_map($this->loop->futureTick(...), $this->rung);
        $this->expected -= count($this->rung);
        $this->rung = [];
        if ($this->expected === 0) {
            $this->loop->removeReadStream($this->output);
            unset(self::$all[$this->key]);
        }
    }
}
