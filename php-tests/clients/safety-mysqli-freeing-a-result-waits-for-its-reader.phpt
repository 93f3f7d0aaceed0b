--TEST--
Safety mysqli freeing a result waits for its reader
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$link = $connect();
$reader = spawn(function () use ($db, $link, &$result) {
    $result = $link->query("select repeat('x', 100000), sleep(0.05) from ({$db->series(4)}) s", MYSQLI_USE_RESULT);
    for ($count = 0; $result->fetch_row();) {
        $count++;
    }
    return $count;
});
eventually(function () use (&$result) {
    return $result !== null;
});
$result->free();
same([4, '1'], [await($reader), $link->query('select 1')->fetch_column()]);
echo "ok\n";
?>
--EXPECT--
ok
