--TEST--
Only a plain read of a task with nothing at stake shares a connection
--FILE--
<?php

use function Async\suspend;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->table('apart');
$db->admin()->exec("create or replace function opaque() returns int language sql as 'select 1'");
[, $far] = $db->proxied(slack(0.05));
$overlaps = function (Closure $body, array $options = []) use ($far) {
    $pdo = $far->pipelined(options: $options);
    $start = microtime(true);
    concurrently(6, fn () => $body($pdo));
    return microtime(true) - $start < slack(6 * 0.05);
};
holds($overlaps(fn (PDO $pdo) => $pdo->query("  /* for update */ SELECT count(*), 'into' FROM apart")));
foreach (['select * from apart FOR  UPDATE', 'select opaque()', "select pg_notify('a', 'b')", 'with a as (delete from apart) select 1', 'update apart set v = 1'] as $sql) {
    same(false, $overlaps(fn (PDO $pdo) => $pdo->query($sql)), $sql);
}
same(false, $overlaps(fn (PDO $pdo) => $pdo->query('select 1'), [PDO::ATTR_EMULATE_PREPARES => true]));
same(false, $overlaps(fn (PDO $pdo) => $pdo->query('select 1'), [PDO::ATTR_POOL_DEDICATED => true]));
same(false, $overlaps(fn (PDO $pdo) => $pdo->prepare('select 1', [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL])->execute()));

// Transactions, settings, attributes and insert ids stay their task's among readers.
$pdo = $db->pipelined(2, 4);
concurrently(30, function (int $task) use ($pdo) {
    for ($round = 0; $round < 5; $round++) {
        inTask(function () use ($pdo, $task) {
            $look = fn () => $pdo->query("select count(*), current_setting('application_name') from apart where v < 0")->fetch(PDO::FETCH_NUM);
            match ($task % 6) {
                0 => [$pdo->beginTransaction(), $pdo->exec('insert into apart (v) values (-1)'), same([1, ''], $look()), $pdo->rollBack()],
                1 => [$pdo->exec("set application_name = 'own'"), suspend(), same([0, 'own'], $look())],
                2 => [$pdo->setAttribute(PDO::ATTR_STRINGIFY_FETCHES, true), same(['0', ''], $look())],
                3 => [$id = scalar($pdo, 'insert into apart (v) values (1) returning id'), suspend(), $look(), $look(), same("$id", $pdo->lastInsertId())],
                default => [same([0, ''], $look()), same([0, ''], $look())],
            };
        });
    }
});

$pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, true);
$pdo->exec('insert into apart (v) values (-1)');
same(array_fill(0, 8, 1), concurrently(8, fn () => scalar($pdo, 'select count(*) from apart where v < 0')));
echo "ok\n";
?>
--EXPECT--
ok
