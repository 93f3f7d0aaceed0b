--TEST--
A BEGIN travels with the first statement
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $count = fn () => $db->column('select count(*) from begun')[0];
    $insert = 'insert into begun (v) values (1)';
    $firsts = [
        fn (PDO $pdo) => $pdo->exec($insert), fn (PDO $pdo) => $pdo->query($insert), fn (PDO $pdo) => outcome($pdo, 'insert into begun (v) values (?)', 1),
        fn (PDO $pdo) => $pdo->exec("$insert; $insert"), fn (PDO $pdo) => inTask($pdo->exec(...), $insert), fn (PDO $pdo) => $pdo->ping(),
        fn (PDO $pdo) => $pdo->exec('savepoint first'), fn (PDO $pdo) => $pdo->quote('a'), fn (PDO $pdo) => throws(PDOException::class, $pdo->beginTransaction(...), 'already'),
        fn (PDO $pdo) => $db->pick($pdo, null)?->exec('set transaction isolation level serializable'),
    ];
    $db->table('begun');
    foreach ([[], [PDO::ATTR_EMULATE_PREPARES => $db->pick(true, false)]] as $options) {
        foreach ([$proxied->pooled(1, $options, 8), ($pool = $proxied->pool(1, $options))->acquire()] as $pdo) {
            foreach ($firsts as $number => $first) {
                $pdo->beginTransaction();
                $first($pdo);
                $pdo->exec($insert);
                same([true, true, 0], [$pdo->inTransaction(), $pdo->rollBack(), $count()], "statement $number");
            }
            same(0, $proxy->tripsOf(fn () => [$pdo->beginTransaction(), $pdo->commit(), $pdo->beginTransaction(), $pdo->rollBack()]));
            $pdo->beginTransaction();
            $pdo->exec('commit');
            same(false, $pdo->inTransaction());
            throws(PDOException::class, $pdo->commit(...), 'no active transaction');
        }
        $pdo = $proxied->pooled(1, $options, 8);
        if ($db->driver === 'mysql') {
            same([0, true, true, 0], [$pdo->exec('set transaction read only'), $pdo->beginTransaction(), $pdo->commit(), $pdo->exec('delete from begun')]);
        }
        $transact = fn () => [$pdo->beginTransaction(), outcome($pdo, 'update begun set v = ?', 2), $pdo->commit()];
        $transact();
        same(2, $proxy->tripsOf($transact));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
