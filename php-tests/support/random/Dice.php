<?php

/** Random choices. Each task has dice of its own, so that what it does depends little on the order in which tasks run. */
final class Dice
{
    private Random\Randomizer $random;

    public function __construct(string $seed)
    {
        $this->random = new Random\Randomizer(new Random\Engine\Xoshiro256StarStar(hash('sha256', $seed, true)));
    }

    public function between(int $least, int $most)
    {
        return $this->random->getInt($least, $most);
    }

    public function oneIn(int $count)
    {
        return $this->between(1, $count) === 1;
    }

    public function pick(...$choices)
    {
        return $choices[$this->between(0, count($choices) - 1)];
    }

    /** Lets other tasks in for a moment, or does not. */
    public function pause()
    {
        match ($this->between(0, 7)) {
            0, 1, 2 => Async\suspend(),
            3 => Async\delay($this->between(1, 10) / 10000),
            default => null,
        };
    }
}
