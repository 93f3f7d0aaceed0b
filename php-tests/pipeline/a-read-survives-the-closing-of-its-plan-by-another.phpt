--TEST--
A pipelined read gets its own error, also when another task closes its plan while it waits to be sent
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$proxy, $db] = Database::named('pgsql')->proxied();
$pdo = $db->pipelined();
$proxy->delayReadiness();
$outcomes = concurrently(8, fn () => array_map(fn () => outcome($pdo, 'select ?::int', 'word'), range(1, 60)));
same(['error 22P02' => 480], array_count_values(array_merge(...$outcomes)));
echo "ok\n";
?>
--EXPECT--
ok
