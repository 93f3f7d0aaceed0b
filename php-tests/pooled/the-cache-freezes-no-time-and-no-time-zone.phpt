--TEST--
The cache freezes no time and no time zone
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$pdo = $db->pooled(1, cache: 8);
holds(warmUp($pdo, "select 'now'::timestamptz") !== warmUp($pdo, "select 'now'::timestamptz"));

foreach (["set local time zone '%s'", "select set_config('timezone', '%s', true)", "set time zone '%s'"] as $set) {
    $midnight = fn (string $zone) => concurrently(1, function () use ($pdo, $set, $zone) {
        $pdo->beginTransaction();
        $pdo->exec(sprintf($set, $zone));
        return scalar($pdo, "select extract(epoch from timestamptz '2024-01-01 00:00')::int");
    });
    same([[1704034800], [1704067200]], [$midnight('Asia/Tokyo'), $midnight('UTC')]);
}

// No key tells these zones apart.
$db->admin()->exec("create or replace function move_to(zone text) returns text language sql as 'select set_config(''time'' || ''zone'', zone, false)'");
$midnight = "select extract(epoch from timestamptz '2024-01-01 00:00')::int";
$ways = [
    fn (string $zone) => $db->kept(1, [PDO::ATTR_POOL_INIT => fn (PDO $new) => $new->exec("set time zone '$zone'")]),
    fn (string $zone) => [$pdo, outcome($pdo, 'select move_to(?)', $zone)][0],
];
foreach ($ways as $connect) {
    same([[1704034800]], warmUp($connect('Asia/Tokyo'), $midnight));
    holds(runsOfKeptPlan($connect('Asia/Tokyo'), $midnight) > 0);
    same([[1704067200]], outcome($connect('UTC'), $midnight));
}
$db->admin()->exec('drop function move_to');

// A parameter's type has become too narrow.
$db->table('widened');
$insert = fn (int $value) => $pdo->prepare('insert into widened (v) values (?)')->execute([$value]);
$insert(1);
$db->admin()->exec('alter table widened alter v type bigint');
$insert(5_000_000_000);
same([1, 5_000_000_000], $db->column('select v from widened order by v'));
echo "ok\n";
?>
--EXPECT--
ok
