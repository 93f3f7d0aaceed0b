<?php

declare(strict_types=1);

namespace Async\Bridge\Revolt;

use SplMinHeap;

/**
 * The timers that are set, in the order of their deadlines.
 *
 * @internal
 */
final class Timers
{
    /** @var array<string, int> For each timer, the serial number of its entry. Other entries are stale. */
    private array $serials = [];
    /** @var SplMinHeap<array{float, int, string}> */
    private SplMinHeap $entries;
    private int $serial = 0;

    public function __construct()
    {
        $this->entries = new SplMinHeap();
    }

    public function add(string $id, float $deadline): void
    {
        $this->entries->insert([$deadline, $this->serials[$id] = ++$this->serial, $id]);
    }

    public function remove(string $id): void
    {
        unset($this->serials[$id]);
        if (\count($this->entries) > 2 * \count($this->serials) + 16) {
            [$all, $this->entries] = [$this->entries, new SplMinHeap()];
            foreach ($all as $entry) {
                if (($this->serials[$entry[2]] ?? 0) === $entry[1]) {
                    $this->entries->insert($entry);
                }
            }
        }
    }

    public function nextDeadline(): float
    {
        while (\count($this->entries) > 0) {
            [$deadline, $serial, $id] = $this->entries->top();
            if (($this->serials[$id] ?? 0) === $serial) {
                return $deadline;
            }
            $this->entries->extract();
        }
        // Neither a heap nor an array gives back the memory of a burst by itself.
        if ($this->serial > 64) {
            [$this->serial, $this->serials, $this->entries] = [0, [], new SplMinHeap()];
        }
        return \INF;
    }

    /** @return list<string> */
    public function takeDue(float $now): array
    {
        $due = [];
        while ($this->nextDeadline() <= $now) {
            unset($this->serials[$due[] = $this->entries->extract()[2]]);
        }
        return $due;
    }
}
