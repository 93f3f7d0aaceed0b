--TEST--
A refused connect fails as it does without tasks
--FILE--
<?php

require __DIR__ . '/../support/init.php';

foreach (['tcp://127.0.0.1:' . freePort(), 'tls://127.0.0.1:' . freePort(), 'unix://' . scratch() . '/none'] as $address) {
    $attempt = fn () => [@stream_socket_client($address, $code, $message), $code, $message];
    $stock = $attempt();
    same(false, $stock[0]);
    same([$stock, $stock], concurrently(2, $attempt));
}
echo "ok\n";
?>
--EXPECT--
ok
