--TEST--
Safety mysqli foreach waits for the task that is fetching a row
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn ($host = '127.0.0.1') => new mysqli($host, $db->user, $db->password, 'app', $db->port());
$link = $connect();
$sql = "select seq, repeat('x', 100000), sleep(0.03) from (select 1 as seq union all select 2 union all select 3 union all select 4) numbers";
$fetcher = spawn(function () use ($link, $sql, &$result) {
    $result = $link->query($sql, MYSQLI_USE_RESULT);
    return [$result->fetch_column(), $result->fetch_column()];
});
eventually(function () use (&$result) {
    return $result;
});
same(['3', '4'], array_column(iterator_to_array($result), 'seq'));
same(['1', '2'], await($fetcher));
echo "ok\n";
?>
--EXPECT--
ok
