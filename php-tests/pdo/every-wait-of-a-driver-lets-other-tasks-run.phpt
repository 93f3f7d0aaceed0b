--TEST--
Every wait of a driver lets other tasks run
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [, $slow] = $db->proxied(0.03);
    $db->table('waits', 'v ' . $db->pick('text', 'longtext'));
    $ticks = 0;
    $ticker = spawn(function () use (&$ticks) {
        while (true) {
            delay(0.001);
            $ticks++;
        }
    });
    $yields = function (string $what, callable $call) use (&$ticks) {
        $before = $ticks;
        $result = $call();
        holds($ticks > $before, "$what yields");
        return $result;
    };
    $pdo = $yields('connect', fn () => $slow->plain([PDO::ATTR_EMULATE_PREPARES => false]));
    $yields('begin', $pdo->beginTransaction(...));
    $yields('a large write', fn () => $pdo->prepare('insert into waits (v) values (?)')->execute([str_repeat('x', 30 << 20)]));
    $yields('commit', $pdo->commit(...));
    $yields('ping', $pdo->ping(...));
    $yields('reset', $pdo->resetSession(...));
    if ($db->driver === 'pgsql') {
        $yields('lastInsertId', fn () => throws(PDOException::class, $pdo->lastInsertId(...)));
        $yields('copy', fn () => driverCall($pdo, 'pgsqlCopyFromArray', 'waits', ["7\tseven"]));
        $yields('notifications', fn () => driverCall($pdo, 'pgsqlGetNotify', PDO::FETCH_NUM, 50));
        $cursor = $pdo->prepare($db->series(2), [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]);
        $cursor->execute();
        same([1, 2], $yields('foreach over a cursor', fn () => array_column(iterator_to_array($cursor), 'n')));
        $yields('column meta', fn () => $cursor->getColumnMeta(0));
    } else {
        // After the large write, the server would buffer the whole result on that connection.
        $pdo = $slow->plain([PDO::ATTR_EMULATE_PREPARES => false, PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false]);
        $sql = "select repeat('x', 40000), sleep(n / 30) from ({$db->series(5)}) s";
        $rows = $pdo->query($sql);
        same(5, $yields('an unbuffered foreach', fn () => iterator_count($rows)));
        $rows = $pdo->query($sql);
        $yields('destroying a statement', function () use (&$rows) {
            $rows = null;
        });
        same(1, scalar($pdo, 'select 1'));
    }
    $ticker->cancel();
});
echo "ok\n";
?>
--EXPECT--
ok
