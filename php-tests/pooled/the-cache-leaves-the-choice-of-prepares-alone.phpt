--TEST--
The cache leaves the choice of prepares alone, and so what MySQL accepts and stores
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $play = function (PDO $pdo) use ($db) {
        $db->table('converted', 'amount int, price decimal(8, 2), code varchar(9), flag varchar(9)');
        $twice = $pdo->prepare('select :word, :word');
        return [
            $pdo->getAttribute(PDO::ATTR_EMULATE_PREPARES),
            outcome($pdo, 'insert into converted values (1, ?, ?, ?, ?)', ['12.7', PDO::PARAM_INT], [19.99, PDO::PARAM_INT], ['007', PDO::PARAM_INT], ['on', PDO::PARAM_BOOL]),
            outcome($pdo, 'select * from converted'),
            $twice->execute(['word' => 'x']) ? $twice->fetchAll() : null,
            outcome($pdo, 'select 1; select 2'),
            outcome($pdo, 'select group_concat(1 separator ?) as ?', ',', 'total'),
            outcome($pdo, 'show variables like ?', 'autocommit'),
        ];
    };
    same([[1, 12, '19.00', '7', '1']], ($expected = $play($db->plain()))[2]);
    $options = [PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_POOL_KEEP => 2, PDO::ATTR_POOL_STMT_CACHE_SIZE => 64];
    same([$expected, $expected], [$play($db->plain($options)), $play($db->plain($options))]);
});
echo "ok\n";
?>
--EXPECT--
ok
