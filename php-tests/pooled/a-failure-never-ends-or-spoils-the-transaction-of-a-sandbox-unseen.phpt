--TEST--
A failure never ends or spoils the transaction of a sandbox unseen
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('pgsql', function (Database $db) {
    ($pdo = $db->pooled())->setAttribute(PDO::ATTR_POOL_SANDBOX, true);
    ($statement = $pdo->prepare('select 1 / (n - 2) from generate_series(1, 3) n', [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]));
    throws(PDOException::class, fn () => [$statement->execute(), $statement->fetchAll()], 'division by zero');
    same(1, scalar($pdo, 'select 1'));
    throws(PDOException::class, $pdo->lastInsertId(...));
    same(1, scalar($pdo, 'select 1'));
});

Database::each('mysql', function (Database $db) {
    $second = 'update victims set v = 1 where id = 2';
    foreach ([fn ($pdo) => $pdo->exec($second), fn ($pdo) => $pdo->query("select 1; $second")->nextRowset()] as $deadlock) {
        $db->table('victims');
        $db->admin()->exec('insert into victims (v) values (0), (0), (0), (0), (0), (0)');
        ($pdo = $db->pooled())->setAttribute(PDO::ATTR_POOL_SANDBOX, true);
        $pdo->exec('update victims set v = 1 where id = 1');
        // This transaction has changed more, so the sandbox's is the victim.
        $rival = spawn(function (PDO $other) {
            $other->beginTransaction();
            array_map(fn ($id) => $other->exec("update victims set v = 2 where id = $id"), [2, 3, 4, 5, 6, 1]);
            $other->rollBack();
        }, $db->plain());
        eventually(fn () => $db->running('v = 2 where id = 1') === 1);
        throws(PDOException::class, fn () => $deadlock($pdo), 'Deadlock');
        await($rival);
        throws(PDOException::class, fn () => $pdo->exec('insert into victims (v) values (99)'), 'ATTR_POOL_SANDBOX has ended');
        throws(PDOException::class, fn () => $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, false), 'has ended');
        same([0], $db->column('select sum(v) > 0 from victims'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
