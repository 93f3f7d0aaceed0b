--TEST--
A write in doubt is not sent again
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::servers(function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    foreach ([true, false] as $isDoctrine) {
        $app = new Framework($isDoctrine, $proxied, 'fw_doubted', 1, ['sslmode' => 'disable']);
        $send = [$app->connection, $isDoctrine ? 'executeStatement' : 'statement'];
        $writes = [
            fn () => [$proxy->loseReplyTo('987654321'), $send('insert into fw_doubted (v) values (?)', ['987654321'])],
            fn () => $app->transaction(fn () => [$app->insert(2), $proxy->loseReplyTo('COMMIT')]),
        ];
        foreach ($writes as $write) {
            throws(Exception::class, $write, '08007');
            same(0, $app->depth());
            $app->transaction(fn () => $app->insert(1));
        }
        same([1, 1, 2, 987654321], $app->committed());
    }
});
echo "ok\n";
?>
--EXPECT--
ok
