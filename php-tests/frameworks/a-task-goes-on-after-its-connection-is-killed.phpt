--TEST--
A task goes on after its connection is killed
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::servers(Framework::both('fw_killed', function (Framework $app, Database $db) {
    $lose = fn () => [$app->insert(-1), $app->killConnection(), $app->insert(-2)];
    $bodies = [
        'in a transaction' => $lose,
        'in a nested one' => fn () => $app->transaction($lose),
        'before a nested one' => fn () => [$app->insert(-3), $app->killConnection(), $app->transaction(fn () => $app->insert(-4))],
        'before the commit' => fn () => [$app->insert(-5), $app->killConnection()],
        'unnoticed by the caller' => fn () => throws(Exception::class, $lose),
    ];
    foreach ($bodies as $when => $body) {
        throws(Exception::class, fn () => $app->transaction($body));
        same(0, $app->depth(), $when);
        $app->transaction(fn () => $app->insert(1));
    }
    $app->killConnection();
    $app->insert(2);
    same([1, 1, 1, 1, 1, 2], $app->committed());
}, max: 1));
echo "ok\n";
?>
--EXPECT--
ok
