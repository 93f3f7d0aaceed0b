--TEST--
Random reads through a pipeline give what a plain PDO gives
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $texts = [
        'select * from compared where v = ? order by id', 'select count(*) from compared where v > ?', 'select coalesce(?, v) from compared order by id',
        'select ?', 'select from compared where v <> ?', 'select ? from nowhere',
        ...$db->pick(['select ?::int / (id - 2) from compared', 'values (?, now() > \'2020-01-01\')'], ['select (select v from compared where id <= ?)', 'select ?; ']),
    ];
    $values = [7, 0, 5_000_000_000, true, null, 1.5, '7', '007', '1.50', 'word', '', '2024-05-06', ["\x01\x02", PDO::PARAM_LOB]];
    for ($seed = 1; $seed <= (slack(1) > 1 ? 1 : 6); $seed++) {
        $random = new Random\Randomizer(new Random\Engine\Mt19937($seed));
        $pick = fn (array $choices) => $choices[$random->getInt(0, count($choices) - 1)];
        $db->table('compared');
        $db->admin()->exec('insert into compared (v) values (7), (0), (null)');
        $options = [PDO::ATTR_EMULATE_PREPARES => $db->driver === 'mysql' && $seed === 4];
        [$plain, $pdo] = [$db->plain($options), $db->pipelined($pick([1, 2]), $pick([2, 8]), $options, cache: [0, 3, 16][$seed % 3])];
        foreach (['int', 'bigint', 'numeric(30, 2)', 'text', 'varchar(40)'] as $type) {
            $db->admin()->exec($db->pick("alter table compared alter v type $type", "alter table compared modify v $type"));
            $work = array_map(fn () => array_map(fn () => [$pick($texts), $pick($values)], range(1, 8)), range(1, 12));
            $play = fn (PDO $pdo, array $reads) => array_map(fn (array $read) => json_encode([$read, outcome($pdo, ...$read)]), $reads);
            foreach (concurrently(12, fn (int $task) => $play($pdo, $work[$task])) as $task => $results) {
                same($play($plain, $work[$task]), $results, "seed $seed, $type");
            }
        }
        $count = 'select count(*) from ' . $db->pick('pg_prepared_statements', "{$db->statusSchema()}.global_status where variable_name = 'prepared_stmt_count' and variable_value + 0 > 100");
        holds(scalar($pdo, $count) <= $db->pick(17, 0), 'plans are closed');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
