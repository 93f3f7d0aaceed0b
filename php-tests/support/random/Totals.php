<?php

/** Counts the outcomes of steps, and refuses a run in which the programs did too little to prove anything. */
final class Totals
{
    /** Fewer programs than this cannot be expected to take every kind of step. */
    private const ENOUGH_SEEDS = 30;

    private array $counts = [];

    public function count(string $step, string $outcome = 'ok')
    {
        $this->counts[$step][$outcome] = ($this->counts[$step][$outcome] ?? 0) + 1;
    }

    /** Returns whether the programs did real work. */
    public function report(string $driver, int $seeds)
    {
        ksort($this->counts);
        [$succeeded, $all] = [0, 0];
        foreach ($this->counts as $step => $outcomes) {
            arsort($outcomes);
            printf("%-6s %-24s %s\n", $driver, $step, implode(', ', array_map(fn ($outcome) => "$outcomes[$outcome] $outcome", array_keys($outcomes))));
            if (isset(Actor::STEPS[$step])) {
                [$succeeded, $all] = [$succeeded + ($outcomes['ok'] ?? 0), $all + array_sum($outcomes)];
            }
        }
        echo "$driver: $succeeded of $all steps succeeded in $seeds programs\n";

        $expected = [...array_keys(Actor::STEPS), ...Source::KINDS, 'received', 'acknowledged', 'cancel', 'retireAll', 'close', 'discard'];
        $expected = $driver === 'sqlite' ? array_diff($expected, Actor::SERVERS_ONLY) : [...$expected, 'kill'];
        $expected = $driver === 'mysql' ? $expected : array_diff($expected, Actor::MYSQL_ONLY);
        $missing = $seeds < self::ENOUGH_SEEDS ? [] : array_filter($expected, fn ($step) => !isset($this->counts[$step]['ok']));
        if ($missing) {
            echo "FAILED $driver: these never succeeded: ", implode(', ', $missing), "\n";
        }
        if (!$mostSucceeded = $succeeded * 2 > $all) {
            echo "FAILED $driver: most steps should succeed\n";
        }
        return $mostSucceeded && !$missing;
    }
}
