--TEST--
A looping task runs two queries in a row while others wait
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $pdo = $db->pooled(1);
    $order = '';
    concurrently(3, function (int $number) use ($pdo, &$order) {
        for ($left = 6; $left > 0; $left--) {
            $order .= scalar($pdo, "select $number");
        }
    });
    same([18, 0], [strlen($order), preg_match('/(.)\1\1./', $order)], $order);
});
echo "ok\n";
?>
--EXPECT--
ok
