--TEST--
A handover wastes none of the values that a sequence has cached
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$afterwards = [
    'tasks that end' => fn () => null,
    'tasks that wait' => fn () => delay(0.002),
    'tasks that ask for their id' => fn (PDO $pdo) => [delay(0.002), $pdo->lastInsertId()][1],
];
foreach ($afterwards as $who => $then) {
    $db->admin()->exec('drop table if exists numbered; create table numbered (id int generated always as identity (cache 1000), v int)');
    $pdo = $db->pooled(4);
    $ids = concurrently(100, fn (int $number) => [$pdo->exec("insert into numbered (v) values ($number)"), $then($pdo)][1]);
    [[$count, $highest]] = outcome($db->admin(), 'select count(*), max(id) from numbered');
    same([100, true], [$count, $highest <= 4000], "$who reach $highest");
}
same($db->column('select id::text from numbered order by v'), $ids);
$db->admin()->exec('drop table numbered');
echo "ok\n";
?>
--EXPECT--
ok
