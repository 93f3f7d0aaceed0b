--TEST--
A task goes on after a timeout
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_timeout', function (Framework $app, Database $db) {
    $expires = fn (Closure $body) => throws(TimeoutException::class, fn () => timeout(slack(0.1), fn () => $app->transaction($body)));
    $expires(fn () => $app->transaction(fn () => [$app->insert(-1), delay(20)]));
    same(0, $app->depth(), 'in a nested transaction');
    if ($db->driver !== 'sqlite') {
        $expires(fn () => $app->transaction(fn () => [$app->insert(-2), $app->value($db->sleep(5))]));
        same(0, $app->depth(), 'in a query');
    }
    $app->transaction(fn () => [$app->insert(1), $expires(fn () => [$app->insert(-3), delay(20)]), $app->insert(2)]);

    $held = $app->pool()->acquire();
    $expires(fn () => $app->insert(-4));
    same(0, $app->depth(), 'while waiting for a connection');
    $app->pool()->release($held);
    $app->transaction(fn () => $app->insert(3));
    same([1, 2, 3], $app->committed());
}, max: 1));
echo "ok\n";
?>
--EXPECT--
ok
