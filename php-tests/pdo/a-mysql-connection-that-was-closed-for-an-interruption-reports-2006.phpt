--TEST--
A MySQL connection that was closed for an interruption reports 2006
--FILE--
<?php

use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $interrupt = fn (PDO $pdo) => throws(Async\TimeoutException::class, fn () => timeout(slack(0.1), fn () => $pdo->query($db->sleep(20))));
    $check = function (PDO $pdo, ?string $state) use ($interrupt) {
        $statement = $pdo->prepare('select 1');
        $state && $pdo->exec($state);
        $interrupt($pdo);
        foreach ([[$pdo, fn () => $pdo->query('select 1')], [$pdo, fn () => $pdo->exec('do 1')], [$statement, $statement->execute(...)]] as $index => [$object, $call]) {
            same(['08003', 2006], array_slice(throws(PDOException::class, $call)->errorInfo ?? [], 0, 2), "the exception of call $index");
            same(['08003', 2006], array_slice($object->errorInfo(), 0, 2), "errorInfo() after call $index");
        }
    };
    foreach ([true, false] as $emulates) {
        $options = [PDO::ATTR_EMULATE_PREPARES => $emulates];
        inTask($check, $db->plain($options), null);
        $db->pool(1, $options)->with(fn (PDO $pdo) => $check($pdo, null));
        // A pooled PDO goes on with another connection unless the task has lost something with this one.
        inTask($check, $db->pooled(1, $options), 'begin');
        inTask($check, $db->pooled(1, $options), "do get_lock(md5(rand()), 1)");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
