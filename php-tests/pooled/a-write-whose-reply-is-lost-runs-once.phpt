--TEST--
A write whose reply is lost runs once
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('once');
    [$proxy, $proxied] = $db->proxied();
    $pdo = $proxied->pooled(1, cache: 4);
    $insert = fn ($text) => $pdo->prepare('insert into once (v) values (length(?))')->execute([$text]);
    $insert('a');
    $proxy->loseReplyTo('vanish');
    throws(PDOException::class, fn () => $insert('vanish'));
    same([1, 6], $pdo->query('select v from once order by id')->fetchAll(PDO::FETCH_COLUMN));
    same(1, $pdo->getPool()->metrics()['discards']['lost']);
});
echo "ok\n";
?>
--EXPECT--
ok
