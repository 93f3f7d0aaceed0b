--TEST--
A destroyed statement is freed on the server though no query follows
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $plans = fn () => (int) $db->column("select variable_value from {$db->statusSchema()}.global_status where variable_name = 'prepared_stmt_count'")[0];
    $pdo = $db->pooled(1, [PDO::ATTR_EMULATE_PREPARES => false]);
    $before = $plans();
    $statement = Async\await(Async\spawn($pdo->prepare(...), 'select 1'));
    same($before + 1, $plans());
    Async\await(Async\spawn(function () use (&$statement) {
        $statement = null;
    }));
    eventually(fn () => $plans() === $before);
});
echo "ok\n";
?>
--EXPECT--
ok
