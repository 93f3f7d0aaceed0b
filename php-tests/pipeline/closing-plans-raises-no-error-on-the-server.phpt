--TEST--
Closing plans raises no error on the server, after an abandoned inspection or the script's own DEALLOCATE ALL
--FILE--
<?php

use function Async\{await, delay, spawn};

require __DIR__ . '/../support/init.php';

[$folder, $settings] = privateServer('pgsql');
$pdo = Database::named('pgsql', $settings)->pipelined();
// The third run is inspected, and the read behind it keeps the connection from being cut.
$slow = 'select pg_sleep(?)';
array_map(fn () => outcome($pdo, $slow, 0), [1, 2]);
[$abandoned, $behind] = [spawn(outcome(...), $pdo, $slow, slack(0.3)), spawn(outcome(...), $pdo, 'select 1')];
delay(slack(0.05));
$abandoned->cancel();
same([[1]], await($behind));
same([[0]], outcome($pdo, 'select count(*) from pg_prepared_statements'));

foreach (['deallocate all', 'discard all', 'discard temp'] as $sql) {
    inTask(fn () => [warmUp($pdo, 'select 7'), $pdo->exec($sql), same([[7]], outcome($pdo, 'select 7'))]);
    same([[0]], inTask(outcome(...), $pdo, "select count(*) from pg_prepared_statements where statement = 'select 7'"), $sql);
}
same([], preg_grep('/ERROR/', file("$folder/data/log")));
echo "ok\n";
?>
--EXPECT--
ok
