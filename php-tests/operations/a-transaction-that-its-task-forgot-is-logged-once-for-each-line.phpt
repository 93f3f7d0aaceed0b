--TEST--
A transaction that its task forgot is logged once for each line
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/mistakes.inc';

Database::all(function (Database $db) {
    reports([2, 3], 'commit', mistakesOf([
        "\$pdo = Database::named('$db->driver')->pooled(1);",
        'for ($i = 0; $i < 3; $i++) await(spawn(fn () => $pdo->beginTransaction()));',
        'await(spawn(fn () => $pdo->exec("begin")));',
    ]));
});
echo "ok\n";
?>
--EXPECT--
ok
