--TEST--
Nobody enters a statement that a suspended Fiber is inside
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::each('sqlite', function (Database $db) {
    foreach ([$db->pooled(...), $db->plain(...)] as $open) {
        foreach ([fn (Fiber $fiber) => await(spawn($fiber->start(...))), fn (Fiber $fiber) => $fiber->start()] as $start) {
            $pdo = $open();
            driverCall($pdo, 'sqliteCreateFunction', 'pause', fn ($word) => $word === 'first' ? Fiber::suspend() . $word : $word);
            await(spawn(fn () => null));
            $statement = $pdo->prepare('select pause(?)');
            $fiber = new Fiber(fn () => $statement->execute(['first']));
            $start($fiber);
            throws(PDOException::class, fn () => $statement->execute(['second']), 'inside');
            throws(PDOException::class, fn () => $statement->bindValue(1, 'second'), 'inside');
            throws(PDOException::class, fn () => $statement->closeCursor(), 'inside');
            $fiber->resume('the ');
            same([true, 'the first'], [$fiber->getReturn(), $statement->fetchColumn()]);
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
