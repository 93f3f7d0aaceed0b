<?php

/** Runs the trees of a seed side by side as tasks, and compares them with the same trees as calls. */
final class Forest
{
    private Settings $settings;
    private $toReference;
    private $fromReference;

    public function __construct(private Database $db, private array $without)
    {
        $this->settings = new Settings($db);
        $this->install();
        $command = [PHP_BINARY, __DIR__ . '/calls.php', $db->driver, $db->dsn];
        [, $this->toReference, $this->fromReference] = background($command, ['PHP_INI_SCAN_DIR' => setting('STOCK_INI_SCAN_DIR')] + getenv());
    }

    /** Reports a difference, with as few steps as still show one. */
    public function check(int $seed)
    {
        $without = [...$this->without, ...$this->db->pick([], [], ['stored'])];
        $trees = array_map(fn ($number) => (new Grower(new Dice("$seed tree $number"), $this->settings, $without))->body(), range(0, 3));
        $dice = new Dice("$seed options");
        $options = ['max' => $dice->between(1, 3), 'cache' => $dice->pick(0, 2, 32), 'options' => $this->db->pick(
            [PDO::ATTR_POOL_PIPELINE => $dice->pick(0, 0, 4), PDO::ATTR_EMULATE_PREPARES => $dice->oneIn(4)],
            [PDO::ATTR_EMULATE_PREPARES => $dice->oneIn(2)],
            []
        )];
        // A plain PDO puts off the look-up of stored code for as long as only one task has used it.
        if ($dice->oneIn(4)) {
            $options = ['plain' => array_diff_key($options['options'], [PDO::ATTR_POOL_PIPELINE => 0])];
            $trees = array_slice($trees, 0, $dice->pick(1, 4));
        }
        if (!$difference = $this->compare($trees, $options, $seed)) {
            return true;
        }
        $end = microtime(true) + 10;
        foreach (array_keys($trees) as $number) {
            do {
                $before = $trees;
                foreach ([[], ...Grower::pruned($trees[$number])] as $smaller) {
                    $tried = array_replace($trees, [$number => $smaller]);
                    if ($tried !== $trees && microtime(true) < $end && $found = $this->compare($tried, $options, $seed)) {
                        [$trees, $difference] = [$tried, $found];
                        break;
                    }
                }
            } while ($trees !== $before);
        }
        echo "{$this->db->driver}, seed $seed, ", json_encode($options), ": $difference\n";
        foreach (array_filter($trees) as $number => $tree) {
            echo "  tree $number\n", Grower::show($tree);
        }
        return false;
    }

    public function uninstall()
    {
        foreach ([SpawningWalk::TABLE, CallingWalk::TABLE] as $table) {
            $this->db->admin()->exec("drop table if exists $table");
        }
        foreach ($this->db->driver === 'sqlite' ? [] : Settings::SCHEMAS as $schema) {
            $this->db->admin()->exec("drop schema if exists $schema" . $this->db->pick(' cascade', ''));
        }
    }

    private function install()
    {
        $this->uninstall();
        $schemas = array_map(fn ($schema) => "create schema $schema", Settings::SCHEMAS);
        $function = 'create function tree_north.tree_enter(name varchar(20)) returns';
        array_map($this->db->admin()->exec(...), $this->db->pick(
            [...$schemas, "$function text language sql as $$ select set_config('app.tenant', name, false) $$"],
            [...$schemas, "$function int no sql begin set @tenant = name; return 1; end"],
            ['pragma journal_mode = wal']
        ));
        foreach (Walk::places($this->db) as $place) {
            foreach ([SpawningWalk::TABLE, CallingWalk::TABLE] as $table) {
                $this->db->table($place . $table, 'tree int, step int, note varchar(200)');
            }
        }
    }

    /** Describes the first difference, if there is one. */
    private function compare(array $trees, array $options, int $seed)
    {
        fwrite($this->toReference, json_encode($trees) . "\n");
        $expected = json_decode($line = (string) fgets($this->fromReference), true);
        holds(is_array($expected) && !str_contains($line, '"unexpected"'), "the reference answers seed $seed with $line");

        $pdo = isset($options['plain']) ? $this->db->plain($options['plain']) : $this->db->pooled(...$options);
        $actual = concurrently(count($trees), function (int $number) use ($pdo, $trees, $seed) {
            $walk = new SpawningWalk($this->db, $pdo, $this->settings, $number);
            $walk->dice = new Dice("$seed pauses $number");
            return $walk->run($trees[$number]);
        });
        isset($options['plain']) || $pdo->getPool()->close();
        foreach ([...$actual, SpawningWalk::harvest($this->db)] as $number => $seen) {
            for ($index = 0; $seen !== $expected[$number]; $index++) {
                [$called, $spawned] = [$expected[$number][$index] ?? null, $seen[$index] ?? null];
                if ($called !== $spawned) {
                    $where = $number < count($trees) ? "result $index of tree $number" : "table $index";
                    return "$where differs\n  called:  " . json_encode($called) . "\n  spawned: " . json_encode($spawned);
                }
            }
        }
    }
}
