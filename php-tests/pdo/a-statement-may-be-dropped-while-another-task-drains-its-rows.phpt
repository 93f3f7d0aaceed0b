--TEST--
A statement may be dropped while another task drains its rows
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    // Each row fills the server's buffer, so they arrive one by one.
    $sql = "select repeat('x', 40000), sleep(0.05) from ({$db->series(8)}) s";
    $options = [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false];
    [$pool, $pooled] = [$db->pool(1, $options), $db->pooled(1, $options)];
    foreach ([$pool->with(...), fn ($body) => $body($pooled)] as $using) {
        $rows = null;
        $owner = spawn(function () use ($using, $sql, &$rows) {
            $using(function (PDO $pdo) use ($sql, &$rows) {
                $pdo->beginTransaction();
                $rows = $pdo->query($sql);
            });
        });
        while ($rows === null) {
            delay(0.001);
        }
        same(false, $owner->isDone());
        $rows = null;
        // One of these takes the place of the statement.
        $strings = array_map(fn ($length) => str_repeat('.', $length), range(200, 500));
        await($owner);
        same('', trim(implode($strings), '.'));
        same(42, $using(fn (PDO $pdo) => scalar($pdo, 'select 42')));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
