--TEST--
An unbuffered result whose connection dies throws and never ends short
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $readers = [
        'fetchAll' => fn (PDOStatement $rows) => $rows->fetchAll(),
        'fetchAll of a column' => fn (PDOStatement $rows) => $rows->fetchAll(PDO::FETCH_COLUMN),
        'fetchAll of pairs' => fn (PDOStatement $rows) => $rows->fetchAll(PDO::FETCH_KEY_PAIR),
        'fetchAll by a function' => fn (PDOStatement $rows) => $rows->fetchAll(PDO::FETCH_FUNC, fn ($n) => $n),
        'foreach' => fn (PDOStatement $rows) => iterator_to_array($rows),
    ];
    $sql = "select n, repeat('x', 1000) from ({$db->series(500)}) s";
    [$proxy, $proxied] = $db->proxied();
    foreach ([[true, 0], [false, 0], [false, 8]] as [$emulates, $cache]) {
        $pdo = $proxied->pooled(1, [PDO::ATTR_EMULATE_PREPARES => $emulates, PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false], $cache);
        foreach ($readers as $name => $read) {
            same(500, count($read($pdo->query($sql))), $name);
            $proxy->cutAfter(200_000);
            $rows = $pdo->query($sql);
            // mysqlnd warns of the broken packet as well.
            warnings(fn () => throws(PDOException::class, fn () => $read($rows)));
            unset($rows);
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
