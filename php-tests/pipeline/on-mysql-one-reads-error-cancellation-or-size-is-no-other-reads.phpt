--TEST--
On MySQL, one read's error, cancellation or size is no other read's
--FILE--
<?php

use Async\CancelledException;

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

ini_set('memory_limit', '1G');
$describe = function (PDO $pdo, string $sql, $value) {
    try {
        ($statement = $pdo->prepare($sql))->execute([$value]);
        return [$statement->fetchAll(PDO::FETCH_ASSOC), $statement->rowCount(), $statement->errorInfo(), $statement->getColumnMeta(0)['name']];
    } catch (PDOException $error) {
        return [$error->getMessage(), $error->errorInfo];
    }
};
Database::each('mysql', function (Database $db) use ($describe) {
    $db->table('lined_up');
    $db->admin()->exec('insert into lined_up (v) values (1), (2)');
    foreach ([[true, 0], [false, 0], [false, 16]] as [$emulates, $cache]) {
        $options = [PDO::ATTR_EMULATE_PREPARES => $emulates];
        [$plain, $pdo] = [$db->plain($options), $db->pipelined(1, 8, $options, $cache)];
        $session = $db->sessionOf($pdo);
        $lateFailure = 'select (select v from lined_up b where b.id <= a.id) from lined_up a where ? order by id';
        foreach (['select ? from nowhere', 'select ? +', $lateFailure, 'select ?, ?'] as $failing) {
            for ($place = 0; $place < 4; $place++) {
                $read = fn (int $task) => [$task === $place ? $failing : 'select v from lined_up where id >= ?', $task + 1];
                $expected = array_map(fn (int $task) => $describe($plain, ...$read($task)), range(0, 3));
                same($expected, concurrently(4, fn (int $task) => $describe($pdo, ...$read($task))), "$failing at $place");
            }
        }

        same($session, $db->sessionOf($pdo));

        $open = fn () => $db->column("select variable_value from {$db->statusSchema()}.global_status where variable_name = 'prepared_stmt_count'");
        foreach ([[0], [1], [2], [0, 1, 2]] as $places) {
            // A second after its first statement, a pool looks for new stored code. The read that takes that question along is sent alone.
            $session = $db->sessionOf($pdo = $db->pipelined(1, 8, $options, $cache));
            $sql = 'select count(*) + ? from lined_up';
            outcome($pdo, $sql, 0);
            $before = [delay(0.25), $open()];
            $db->admin()->exec('lock tables lined_up write');
            $tasks = array_map(fn (int $task) => spawn(outcome(...), $pdo, $sql, $task), range(0, 3));
            eventually(fn () => $db->plain()->query("select 1 from information_schema.processlist where state like 'Waiting for table%'")->fetchColumn() === 1);
            foreach ($places as $place) {
                $tasks[$place]->cancel();
                within(1.0, fn () => throws(CancelledException::class, fn () => await($tasks[$place])));
            }
            $db->admin()->exec('unlock tables');
            foreach (array_diff_key($tasks, array_flip($places)) as $place => $task) {
                same(2 + $place, (int) await($task)[0][0]);
            }
            [$tasks, $task] = [null, null];
            $pdo->ping();
            eventually(fn () => $open() <= $before[1]);
            same($session, $db->sessionOf($pdo));
        }
    }

    // Once nobody else waits, the last reads are stopped on the server.
    $slow = array_map(fn (int $task) => spawn(scalar(...), $pdo, $task < 1 ? 'select 1 + sleep(0.2)' : 'select sleep(22)'), range(0, 5));
    delay(0.05);
    array_map(fn ($task) => $task->cancel(), array_slice($slow, 1));
    same(1, await($slow[0]));
    eventually(fn () => !in_array($session, $db->sessions()), 5.0);

    $size = slack(1) > 1 ? 1 << 20 : 9 << 20;
    $transports = [[$db, []], [$db, [PDO::MYSQL_ATTR_SSL_CA => setting('TEST_MYSQL_CA'), PDO::MYSQL_ATTR_SSL_VERIFY_SERVER_CERT => false]]];
    foreach ([...$transports, [new Database('mysql', 'mysql:dbname=app;unix_socket=' . setting('TEST_MYSQL_SOCKET'), $db->user, $db->password), []]] as [$over, $options]) {
        $pdo = $over->pipelined(1, 30, $options);
        concurrently(24, function (int $task) use ($pdo, $size) {
            foreach ([$task ? 500_000 : $size, 8180 + $task, 16370 + $task, 32760 + $task] as $length) {
                holds([[$text = str_repeat(chr(65 + $task), $length)]] === outcome($pdo, 'select ?', $text), "$length bytes");
            }
            // This row takes two packets.
            $task || same([$size, $size], array_map(strlen(...), outcome($pdo, "select repeat('a', $size), repeat('b', $size)")[0]));
        });
        same('1 0 0 1 0', stats($pdo->getPool()));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
