--TEST--
The insert id is the task own
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('ids');
    foreach ([1, 3] as $max) {
        $pdo = $db->pooled($max);
        $db->admin()->exec('delete from ids');
        $ids = concurrently(12, function ($number) use ($pdo) {
            $pdo->prepare('insert into ids (v) values (?)')->execute([$number]);
            delay(0.001 * ($number % 4));
            $id = $pdo->lastInsertId();
            delay(0.02);
            same($id, $pdo->lastInsertId());
            return (int) $id;
        });
        same($db->column('select id from ids order by v'), $ids);

        $withoutInsert = spawn(fn () => [$pdo->exec('update ids set v = v + 0'), $pdo->lastInsertId()][1]);
        $db->driver === 'pgsql' ? throws(PDOException::class, $withoutInsert->await(...), '55000') : same('0', await($withoutInsert));
    }
});
Database::each('pgsql sqlite', function (Database $db) {
    $db->table('ids');
    $pdo = $db->pooled(1);
    $pdo->exec('insert into ids (v) values (1)');
    await(spawn(fn () => $pdo->exec('insert into ids (v) values (2)')));
    $pdo->beginTransaction();
    $pdo->exec('update ids set v = 3');
    same('1', $pdo->lastInsertId());
    $pdo->exec('insert into ids (v) values (4)');
    same(['3', true], [$pdo->lastInsertId(), $pdo->commit()]);
});
echo "ok\n";
?>
--EXPECT--
ok
