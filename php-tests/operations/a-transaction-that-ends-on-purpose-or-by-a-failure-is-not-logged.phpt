--TEST--
A transaction that ends on purpose or by a failure is not logged
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/mistakes.inc';

Database::all(function (Database $db) {
    reports([7], 'commit', mistakesOf([
        "\$pdo = Database::named('$db->driver')->pooled(1);",
        'await(spawn(fn () => [$pdo->beginTransaction(), $pdo->commit()]));',
        'await(spawn(fn () => [$pdo->beginTransaction(), $pdo->rollBack()]));',
        'Async\await_all([spawn(fn () => [$pdo->beginTransaction(), throw new DomainException()])]);',
        'Async\await_all([spawn(fn () => [$pdo->beginTransaction(), Task::current()->cancel(), delay(1)])]);',
        'await(spawn(fn () => throws(Async\TimeoutException::class, fn () => timeout(slack(0.05), fn () => [$pdo->beginTransaction(), delay(20)]))));',
        'await(spawn(fn () => $pdo->beginTransaction()));',
    ]));
});
echo "ok\n";
?>
--EXPECT--
ok
