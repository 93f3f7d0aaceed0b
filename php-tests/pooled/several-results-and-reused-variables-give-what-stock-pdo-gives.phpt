--TEST--
Several results and reused variables give what stock PDO gives
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$program = <<<'PHP'
    function play(PDO $pdo, int $seed, array $skipped): array
    {
        mt_srand($seed);
        $pick = fn (...$choices) => $choices[mt_rand(0, count($choices) - 1)];
        $pdo->exec('delete from several');
        [$slots, $log, $latest] = [[null, null], [], null];
        for ($step = 0; $step < 60; $step++) {
            $insert = "insert into several (v) values ($step)";
            $sql = $pick('select 1', 'select 1', $insert, 'call several_results()', 'select 2; select 3', "$insert; $insert", "select 4; $insert; nonsense");
            $slot = mt_rand(0, 1);
            $action = $pick('query', 'query', 'prepare', 'discard', 'exec', 'fetch', 'next', 'next', 'close', 'unset');
            try {
                $log[] = in_array($step, $skipped) ? 'skipped' : match ($action) {
                    'query' => [$slots[$slot] = $pdo->query($sql), $latest = $slot][1],
                    'prepare' => [($slots[$slot] = $pdo->prepare($sql))->execute(), $latest = $slot],
                    'discard' => [$pdo->query($sql)->rowCount(), $latest = null],
                    'exec' => [$pdo->exec($insert), $latest = null],
                    'fetch' => $slots[$slot]?->columnCount() ? $slots[$slot]->fetchAll(PDO::FETCH_COLUMN) : null,
                    // On an earlier statement, stock PDO would read a later one's results.
                    'next' => $latest === $slot ? $slots[$slot]?->nextRowset() : null,
                    'close' => $latest === $slot || $slots[$slot] && !str_contains($slots[1 - $slot]->queryString ?? '', 'nonsense') ? $slots[$slot]?->closeCursor() : null,
                    'unset' => $slots[$slot] = null,
                };
            } catch (PDOException $failure) {
                $log[] = "$action $sql: {$failure->errorInfo[1]}";
                unset($failure);
            }
        }
        $slots = null;
        return [...$log, $pdo->query('select v from several order by id')->fetchAll(PDO::FETCH_COLUMN)];
    }

    /** Leaves out the steps that stock PDO refuses because results are unread. A pooled PDO may serve those. */
    function playValid(array $arguments, int $seed, array $skipped = []): array
    {
        $log = play(new PDO(...$arguments), $seed, $skipped);
        $refused = array_key_first(array_filter($log, fn ($entry) => is_string($entry) && str_ends_with($entry, ': 2014')));
        return $refused === null ? [$log, $skipped] : playValid($arguments, $seed, [...$skipped, $refused]);
    }
    ini_set('zend.exception_ignore_args', '1');
    PHP;
$db = Database::named('mysql');
$db->table('several');
$db->admin()->exec('drop procedure if exists several_results');
$db->admin()->exec('create procedure several_results() begin select 5; insert into several (v) values (-1); select 6; end');

$seeds = range(1, slack(1) > 1 ? 3 : 60);
$optionsOf = fn ($seed) => $seed % 2 ? [] : [PDO::ATTR_EMULATE_PREPARES => false];
$plays = array_map(fn ($seed) => 'playValid(' . var_export([$db->dsn, $db->user, $db->password, $optionsOf($seed)], true) . ", $seed)", $seeds);
file_put_contents($file = scratch() . '/stock.php', "<?php $program echo json_encode([" . implode(', ', $plays) . ']);');
[, $output] = run([PHP_BINARY, $file], ['PHP_INI_SCAN_DIR' => setting('STOCK_INI_SCAN_DIR')] + getenv());
$expected = json_decode($output) ?? throw new AssertionError($output);

eval($program);
foreach ($seeds as $index => $seed) {
    [$options, [$log, $skipped]] = [$optionsOf($seed), $expected[$index]];
    $play = fn (PDO $pdo) => play($pdo, $seed, $skipped);
    foreach ([fn () => $play($db->pooled(2, $options)), fn () => inTask($play, $db->pooled(2, $options)), fn () => inTask($play, $db->plain($options))] as $way => $run) {
        array_map(fn ($step, $one, $other) => same($one, $other, "seed $seed, way $way, step $step"), range(0, 60), $log, $run());
    }
}
echo "ok\n";
?>
--EXPECT--
ok
