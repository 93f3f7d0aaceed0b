<?php

declare(strict_types=1);

namespace Async\Bridge\Predis;

use SplQueue;

/**
 * What is open on a Redis connection, judged from the commands that are sent and the lines that are read.
 *
 * @internal
 */
final class Exchange
{
    public bool $isInMulti = false;
    public bool $isWatching = false;

    /** The server sends messages unasked, so replies cannot be counted. */
    public bool $isSubscribed = false;

    /** @var SplQueue<array{string, string}> The names of the commands whose replies have not begun, with the text of a setting. */
    private readonly SplQueue $unanswered;

    /** What is still to come of the reply that is being read. */
    private int $lines = 0;
    private int $bytes = 0;

    /** @var array<string, string> The settings that take effect with EXEC. */
    private array $queued = [];

    public function __construct()
    {
        $this->unanswered = new SplQueue();
    }

    public function awaitsReply(): bool
    {
        return $this->lines > 0 || $this->bytes > 0 || !$this->unanswered->isEmpty();
    }

    public function needsTurn(): bool
    {
        return $this->isInMulti || $this->isWatching || $this->awaitsReply();
    }

    public function noteCommand(string $name, string $text): void
    {
        if (!$this->isInMulti && in_array($name, ['SUBSCRIBE', 'PSUBSCRIBE', 'SSUBSCRIBE', 'MONITOR'], true)) {
            $this->isSubscribed = true;
        }
        if (!$this->isSubscribed) {
            $this->unanswered->enqueue([$name, $name === 'SELECT' || $name === 'AUTH' ? $text : '']);
        }
    }

    /** @return array<string, string> The settings that have taken effect. */
    public function noteLine(string $line): array
    {
        if ($this->lines === 0 && $this->unanswered->isEmpty()) {
            // No subscription is left, or the server has refused one.
            $this->isSubscribed = $this->isSubscribed && $line !== ":0\r\n" && !str_starts_with($line, '-NO');
            return [];
        }
        $settings = $this->lines === 0 ? $this->noteReply($line, ...$this->unanswered->dequeue()) : [];
        $size = (int) substr($line, 1);
        $this->lines = max($this->lines - 1, 0) + ($line[0] === '*' ? max($size, 0) : 0);
        $this->bytes = $line[0] === '$' && $size >= 0 ? $size + 2 : 0;
        return $settings;
    }

    public function noteBytes(int $count): void
    {
        $this->bytes = max($this->bytes - $count, 0);
    }

    /** @return array<string, string> */
    private function noteReply(string $line, string $name, string $setting): array
    {
        if ($this->isInMulti && ($name === 'EXEC' || $name === 'DISCARD')) {
            [$settings, $this->queued, $this->isInMulti, $this->isWatching] = [$this->queued, [], false, false];
            return $line[0] === '*' && $line[1] !== '-' ? $settings : [];
        }
        if ($line === "+QUEUED\r\n" && $setting !== '') {
            $this->queued[$name] = $setting;
        }
        if ($line !== "+OK\r\n") {
            return [];
        }
        $this->isInMulti = $this->isInMulti || $name === 'MULTI';
        $this->isWatching = $name === 'WATCH' || $this->isWatching && $name !== 'UNWATCH';
        return $setting === '' ? [] : [$name => $setting];
    }
}
