--TEST--
The cache does not change what show warnings gives
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    foreach (['show warnings', 'show warnings limit 1', 'show count(*) warnings', 'show errors'] as $sql) {
        $read = fn (PDO $pdo) => [scalar($pdo, "select cast('x' as signed)"), outcome($pdo, $sql), scalar($pdo, 'select 1 / 0'), $pdo->query($sql)->fetchAll()];
        $expected = $read($db->plain());
        holds($sql !== 'show warnings' || $expected[1][0][1] === 1292, 'there is a warning');
        $pdo = $db->pooled(1, cache: 8);
        same([$expected, $expected], [inTask($read, $pdo), inTask($read, $pdo)], $sql);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
