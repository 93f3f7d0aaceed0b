--TEST--
An interrupted SQLite write has happened only if it returns
--FILE--
<?php

use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('sqlite');
$db->table('waiting');
$holder = $db->plain();
foreach ([$db->plain(), $db->pooled(1)] as $pdo) {
    $holder->exec('delete from waiting');
    $holder->exec('begin immediate');
    within(1, fn () => throws(TimeoutException::class, fn () => timeout(0.02, fn () => $pdo->exec('insert into waiting (v) values (1)'))));

    // The lock comes free just as the writer is cancelled, so SQLite's next attempt succeeds.
    $writer = spawn(fn () => $pdo->exec('insert into waiting (v) values (2)'));
    delay(slack(0.02));
    $writer->cancel();
    $holder->exec('commit');
    same([1, [2]], [await($writer), $db->column('select v from waiting')]);

    // A commit waits for a reader.
    ($rows = $holder->query('select 1 from waiting'))->fetch();
    spawn(fn () => [delay(slack(0.1)), $rows->closeCursor()]);
    holds(timeout(slack(0.03), fn () => [$pdo->beginTransaction(), $pdo->exec('insert into waiting (v) values (3)'), $pdo->commit()][2]));
    same([2, 3], $db->column('select v from waiting'));
}
echo "ok\n";
?>
--EXPECT--
ok
