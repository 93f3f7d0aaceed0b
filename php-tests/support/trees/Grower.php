<?php

/** Makes a tree: a list of steps, of which some have a body of further steps. 'do' names the method of Walk that takes the step. */
final class Grower
{
    private int $steps = 0;

    public function __construct(private Dice $dice, private Settings $settings, private array $without)
    {
    }

    public function body(int $depth = 0, bool $isInTransaction = false)
    {
        return array_map(fn () => $this->step($depth, $isInTransaction), range(1, $this->dice->between(2, $depth === 0 ? 8 : 5)));
    }

    /** Every tree that has one step fewer. */
    public static function pruned(array $body)
    {
        foreach ($body as $index => $step) {
            $with = fn (array $steps) => [...array_slice($body, 0, $index), ...$steps, ...array_slice($body, $index + 1)];
            yield $with([]);
            if (in_array($step['do'], ['call', 'savepoint'])) {
                yield $with($step['body']);
            }
            foreach (self::pruned($step['body'] ?? []) as $smaller) {
                yield $with([[...$step, 'body' => $smaller]]);
            }
        }
    }

    public static function show(array $body, string $indent = '    ')
    {
        $line = fn (array $step) => "$indent$step[do] " . json_encode(array_diff_key($step, ['do' => 0, 'body' => 0]), JSON_UNESCAPED_SLASHES) . "\n";
        return implode(array_map(fn (array $step) => $line($step) . self::show($step['body'] ?? [], "$indent    "), $body));
    }

    private function step(int $depth, bool $isInTransaction)
    {
        [$dice, $number] = [$this->dice, ++$this->steps];
        $weights = ['set' => 8, 'stored' => 1, 'look' => 8, 'rows' => 2, 'write' => 4, 'fail' => $depth > 1 ? 1 : 0, 'raise' => $depth > 1 ? 1 : 0];
        if ($depth < 5 && $number < 50) {
            $weights += ['call' => 10, 'identify' => 3, $isInTransaction ? 'savepoint' : 'transaction' => 5];
        }
        $weights = array_diff_key($weights, array_flip($this->without));
        $kind = $dice->pick(...array_merge(...array_map(fn ($kind, $weight) => array_fill(0, $weight, $kind), array_keys($weights), $weights)));
        $set = fn (string $sql, ?string $lasting) => ['do' => 'set', 'sql' => $sql, 'lasting' => $lasting, 'prepares' => $dice->oneIn(3)];
        $row = fn () => ['number' => $number, 'setting' => $dice->pick(...array_keys($this->settings->expressions))];
        $block = fn () => ['keeps' => !$dice->oneIn(3), 'catches' => !$dice->oneIn(4), 'body' => $this->body($depth + 1, true)];
        return match ($kind) {
            'set' => $set(...$this->settings->change($dice, $isInTransaction)),
            'stored' => $set(...$this->settings->storedChange($dice)),
            'write' => $row(),
            'identify' => $row() + ['body' => $this->body($depth + 1, $isInTransaction)],
            'call' => ['catches' => !$dice->oneIn(4), 'body' => $this->body($depth + 1, $isInTransaction)],
            'transaction' => ['isRaw' => $dice->oneIn(3)] + $block(),
            'savepoint' => ['name' => "level$depth"] + $block(),
            default => [],
        } + ['do' => $kind];
    }
}
