--TEST--
A fatal error closes the sockets of connects under way
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$silent = stream_socket_server('tcp://127.0.0.1:0');
foreach (['spawn($die); $connect();', 'spawn($connect); $die();', 'spawn($connect); await(spawn($die));'] as $order) {
    [, $output] = script('$port = ' . portOf($silent) . ';' . <<<'PHP'
        $sockets = fn () => count(preg_grep('/^socket/', array_map(fn ($link) => (string) @readlink($link), glob('/proc/self/fd/*'))));
        $before = $sockets();
        register_shutdown_function(fn () => print('left ' . ($sockets() - $before)));
        $connect = fn () => [new PDO("pgsql:host=127.0.0.1;port=$port"), print('went on')];
        $die = fn () => [delay(0.05), same($before + 1, $sockets()), eval('function same() {}')];
        PHP . $order);
    holds(str_contains($output, 'Cannot redeclare') && str_ends_with($output, 'left 0') && !str_contains($output, 'went on'), "$order $output");
}
echo "ok\n";
?>
--EXPECT--
ok
