--TEST--
Stale plans are prepared again unseen
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('migrated');
    $db->admin()->exec('insert into migrated (v) values (1)');
    $pdo = $db->pooled(1, cache: 8);
    $read = fn () => [$pdo->query('select * from migrated')->fetchAll(PDO::FETCH_ASSOC), warmUp($pdo, 'select * from migrated')][0];
    same([['id' => 1, 'v' => 1]], $read());
    $db->admin()->exec('alter table migrated rename column v to w');
    same([['id' => 1, 'w' => 1]], $read());
    $db->admin()->exec('alter table migrated add column x int');
    same([['id' => 1, 'w' => 1, 'x' => null]], $read());

    if ($db->driver === 'pgsql') {
        $pdo->exec("create or replace function forget() returns void language plpgsql as 'begin deallocate all; end'");
        $read();
        $pdo->exec('select forget()');
        same(1, count($read()));

        $find = fn ($value) => ($statement = $pdo->prepare('select id from migrated where w = ?'))->execute([$value]) ? $statement->fetchColumn() : null;
        same(1, $find(1));
        $db->admin()->exec('alter table migrated alter w type text');
        same(1, $find('1'));

        $pdo->beginTransaction();
        same([['id' => 1, 'w' => '1', 'x' => null]], $read());
    }
});
echo "ok\n";
?>
--EXPECT--
ok
