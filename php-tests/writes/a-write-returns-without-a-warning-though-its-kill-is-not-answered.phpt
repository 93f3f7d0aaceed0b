--TEST--
A write returns without a warning though its kill is not answered
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

use function Async\async;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/clients.php';

$db = Database::named('mysql');
$listener = stream_socket_server('tcp://127.0.0.1:0');

// A kill goes no further, and the write that it was meant for gets its lock instead.
$relay = function ($from, $to) use ($db) {
    while (($bytes = (string) @fread($from, 65536)) !== '') {
        str_contains($bytes, 'KILL QUERY') ? $db->admin()->query("select release_lock('unkilled')") : @fwrite($to, $bytes);
    }
    @stream_socket_shutdown($to, STREAM_SHUT_WR);
};
$proxy = spawn(fn () => async(function () use ($listener, $db, $relay) {
    while ($client = stream_socket_accept($listener, -1)) {
        $server = stream_socket_client('tcp://127.0.0.1:' . $db->port());
        spawn($relay, $client, $server);
        spawn($relay, $server, $client);
    }
}));

$db->table('unkilled');
$count = 0;
eachClient($db->onPort(portOf($listener)), function (Closure $connect) use ($db, &$count) {
    ($client = $connect())[0]('select 1');
    $db->admin()->query("select get_lock('unkilled', 0)");
    timeout(slack(0.3), fn () => $client[1]("insert into unkilled (v) select get_lock('unkilled', 60) + release_lock('unkilled')"));
    same(array_fill(0, ++$count, 2), $db->column('select v from unkilled'));
});
$proxy->cancel();
echo "ok\n";
?>
--EXPECT--
ok
