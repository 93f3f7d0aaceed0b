--TEST--
Random types, migrations and settings give with the cache what a plain pdo gives
--FILE--
<?php

require __DIR__ . '/../support/init.php';

/** Makes every step in a task of its own, on the PDO that $connect gives it, and returns what each saw. */
function play(Database $db, Closure $connect, int $seed)
{
    $random = new Random\Randomizer(new Random\Engine\Mt19937($seed));
    $pick = fn (array $choices) => $choices[$random->getInt(0, count($choices) - 1)];
    [$stamp, $zoned] = $db->pick(['timestamp', 'timestamptz'], ['datetime(3)', 'timestamp(3) null']);
    $becomes = [
        'int' => ['bigint', 'numeric(30, 4)', 'text'], 'bigint' => ['numeric(30, 4)', 'varchar(40)'], 'real' => ['double precision', 'numeric(30, 4)', 'text'],
        'double precision' => ['numeric(30, 4)', 'text'], 'numeric(30, 4)' => ['text'], 'date' => [$stamp, $zoned, 'text'], 'time' => ['varchar(40)'],
        $stamp => [$zoned, 'text'], $zoned => ['text'], 'varchar(40)' => ['text'], 'text' => ['varchar(40)'],
    ];
    $values = [
        7, 0, -3, 16777217, 5_000_000_000, true, null, 1.5, '7', '007', '1.50', '1e3', '1234567.89', '9007199254740993', 'word', '', '20240506',
        '2024-05-06', '01/02/2024', '2024-05-06 07:08:09', '2024-05-06 07:08:09.125', '2024-05-06 07:08:09+02:00', '07:08:09',
    ];
    $texts = [
        'insert into typed (v) values (?)', 'insert into typed (v) values (?)', 'select count(*) from typed where v = ?', 'select count(*) from typed where v > ?',
        'update typed set v = ?', 'delete from typed where v = ?', 'select coalesce(?, v) from typed order by id', 'select v = ? from typed where id = 3',
    ];
    $settings = $db->pick(
        ['set local search_path = elsewhere', 'set local search_path = elsewhere', "set local time zone 'Asia/Tokyo'", "set local datestyle = 'iso, dmy'"],
        ['use elsewhere', "set time_zone = '+09:00'", "set sql_mode = ''"]
    );

    $db->admin()->exec('create schema if not exists elsewhere');
    $types = ['typed' => $pick(array_keys($becomes)), 'elsewhere.typed' => $pick(array_keys($becomes))];
    array_map(fn ($table) => $db->table($table, "v $types[$table]"), array_keys($types));
    for ($step = 1, $log = []; $step <= 120; $step++) {
        if ($step % 30 === 0) {
            foreach ($types as $table => $type) {
                $types[$table] = $type = $pick($becomes[$type]);
                $db->admin()->exec("delete from $table");
                $db->admin()->exec($db->pick("alter table $table alter v type $type using null", "alter table $table modify v $type"));
            }
        }
        [$sql, $value, $setting] = [$pick($texts), $pick($values), $random->getInt(1, $db->pick(3, 40)) === 1 ? $pick($settings) : null];
        $attempt = function () use ($connect, $sql, $value, $setting) {
            $pdo = $connect($setting !== null);
            $setting && [$pdo->beginTransaction(), $pdo->exec($setting)];
            $result = str_starts_with($sql, 'select') && !$setting ? [outcome($pdo, $sql, $value), warmUp($pdo, $sql, $value)] : outcome($pdo, $sql, $value);
            $setting && $pdo->commit();
            return $result;
        };
        $result = inTask($attempt);
        $stored = array_map(fn ($table) => $db->column("select v from $table order by id"), array_keys($types));
        $log[] = json_encode([$step, $types, $setting, $sql, $value, $result, $stored]);
    }
    return $log;
}

Database::servers(function (Database $db) {
    $open = fn () => $db->plain([PDO::ATTR_EMULATE_PREPARES => false]);
    [$stock, $hits] = [$open(), 0];
    for ($seed = 1; $seed <= (slack(1) > 1 ? 1 : 6); $seed++) {
        $expected = play($db, fn (bool $makesState) => $makesState && $db->driver === 'mysql' ? $open() : $stock, $seed);
        $pdo = $db->pooled(1, cache: 16);
        array_map(fn ($one, $other) => same($one, $other, "seed $seed"), $expected, play($db, fn () => $pdo, $seed));
        $hits += $pdo->getPool()->metrics()['statementCache']['hits'];
    }
    holds($hits > 0, 'the cache was used');
});
echo "ok\n";
?>
--EXPECT--
ok
