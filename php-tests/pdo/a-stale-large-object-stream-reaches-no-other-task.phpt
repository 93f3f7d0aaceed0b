--TEST--
A stale large object stream reaches no other task
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$secret = (string) scalar($db->admin(), "select lo_from_bytea(0, 'secret')");
$ways = [
    function (PDO $pdo) {
        $rows = $pdo->query("select lo_from_bytea(0, 'own')");
        $rows->bindColumn(1, $stream, PDO::PARAM_LOB);
        $rows->fetch(PDO::FETCH_BOUND);
        return $stream;
    },
    fn (PDO $pdo) => driverCall($pdo, 'pgsqlLOBOpen', $secret, 'r'),
];
foreach ($ways as $open) {
    foreach ([$db->plain(), $db->pooled(1)] as $pdo) {
        $db->table('writes');
        $stale = $open($pdo);
        $task = spawn(function () use ($pdo, $secret) {
            $pdo->beginTransaction();
            $pdo->exec('insert into writes (v) values (1)');
            $stream = driverCall($pdo, 'pgsqlLOBOpen', $secret, 'r');
            delay(slack(0.1));
            return [fread($stream, 100), $pdo->commit()];
        });
        delay(slack(0.05));
        throws(TypeError::class, fn () => fread($stale, 100), 'stream resource');
        unset($stale);
        same(['secret', true], await($task));
        same([1], $db->column('select v from writes'));
    }
}
echo "ok\n";
?>
--EXPECT--
ok
