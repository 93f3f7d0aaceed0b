--TEST--
Behind pgbouncer each pool and each task has its own settings
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('pgsql', function (Database $direct) {
    $db = behindPgbouncer($direct);
    $path = fn (PDO $pdo) => row($pdo, 'show search_path')[0];
    $default = $path($direct->admin());
    foreach (unnamedStatements() as $options) {
        $pools = array_map(fn ($schema) => $db->pooled(2, $options + [PDO::ATTR_POOL_INIT => ["set search_path = $schema, public"]]), ['north', 'south']);
        concurrently(6, function (int $number) use ($pools, $path) {
            $pdo = $pools[$number % 2];
            $number > 0 && setMark($pdo, $number);
            $look = fn () => same([['north, public', 'south, public'][$number % 2], $number], [$path($pdo), markOf($pdo)]);
            for ($round = 0; $round < 3; $round++) {
                [$look(), inTask($look)];
                [$pdo->beginTransaction(), $look(), inTask($look), $pdo->commit()];
            }
        });
        inTask(function (PDO $pdo) {
            setMark($pdo, 1);
            $pdo->getPool()->retireAll();
            [$pdo->beginTransaction(), markOf($pdo), setMark($pdo, 2), $pdo->commit()];
            same(2, markOf($pdo), 'a setting from another connection is changed in a transaction');
        }, $db->pooled(1, $options));
        // Three transactions at once occupy all of the server's connections.
        same(array_fill(0, 3, [$default, 0]), byTurns(3, function (int $number, Closure $pass) use ($db, $options, $path) {
            ($bystander = $db->plain($options))->beginTransaction();
            return [[$path($bystander), markOf($bystander)], $pass(), $bystander->commit()][0];
        }), 'other clients');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
