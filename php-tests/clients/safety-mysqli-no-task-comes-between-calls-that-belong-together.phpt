--TEST--
Safety mysqli no task comes between calls that belong together
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$link = new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());

$insert = fn (int $value) => $link->query("insert into turns (v) values ($value)");
$rows = fn () => $db->column('select v from turns order by v');

// Closing a statement or a result leaves the transaction with its task.
foreach ([fn () => $link->prepare('do 1')->close(), fn () => $link->query('select 1', MYSQLI_USE_RESULT)->free()] as $close) {
    $db->table('turns');
    awaitAll(spawn(fn () => [$link->begin_transaction(), $insert(1), $close(), $insert(3), $link->commit()]), spawn($insert, 2));
    same([1, 2, 3], $rows());
    awaitAll(spawn(fn () => [$close(), delay(0.01)]), spawn($insert, 4));
}

$db->table('turns');
awaitAll(spawn(fn () => [$link->autocommit(false), $insert(1), $link->commit(), $link->autocommit(true)]), spawn($insert, 2));
same([1, 2], $rows());

$db->table('turns');
$statement = $link->prepare('insert into turns (v) values (2)');
awaitAll(spawn(fn () => [$link->begin_transaction(), delay(0.02), $link->rollback()]), spawn(fn () => [delay(0.01), @mysqli_execute($statement)]));
same([2], $rows());

$statement = $link->prepare('select ?');
same([0, 1, 2, 3], concurrently(4, fn ($number) => $statement->bind_param('i', $number) && $statement->execute() ? $statement->get_result()->fetch_column() : null));
echo "ok\n";
?>
--EXPECT--
ok
