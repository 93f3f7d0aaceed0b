--TEST--
A cancel request is encrypted where libpq can do that
--FILE--
<?php

use function Async\async;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$listener = stream_socket_server('tcp://127.0.0.1:0');
$openings = [];
$relay = spawn(function () use ($db, $listener, &$openings) {
    async(function () use ($db, $listener, &$openings) {
        $pass = function ($from, $to) {
            while (($data = (string) @fread($from, 65536)) !== '') {
                @fwrite($to, $data);
            }
            stream_socket_shutdown($to, STREAM_SHUT_WR);
        };
        while ($client = stream_socket_accept($listener, -1)) {
            $server = stream_socket_client("tcp://127.0.0.1:{$db->port()}");
            fwrite($server, $opening = fread($client, 65536));
            $openings[] = [80877102 => 'cancel', 80877103 => 'tls'][unpack('N2', $opening)[2]];
            spawn($pass, $client, $server);
            spawn($pass, $server, $client);
        }
    });
});
$relayed = $db->onPort(portOf($listener));
$relayed->dsn .= ';sslmode=require';
$pdo = $relayed->pooled(1);
$version = (int) $pdo->getAttribute(PDO::ATTR_CLIENT_VERSION);
throws(Async\TimeoutException::class, fn () => timeout(slack(0.1), fn () => $pdo->query($db->sleep(37))));
eventually(fn () => $db->running('pg_sleep(37)') === 0);
same(['tls', $version >= 17 ? 'tls' : 'cancel'], array_slice($openings, 0, 2));
$relay->cancel();
echo "ok\n";
?>
--EXPECT--
ok
