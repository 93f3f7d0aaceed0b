--TEST--
No read gets the rows of another behind a pooler that counts Syncs
--FILE--
<?php

use function Async\async;
use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

// PgBouncer before 1.21 passes its server on if a reply ends between a read and that read's Sync.
$db = Database::named('pgsql');
$listener = stream_socket_server('tcp://127.0.0.1:0');
[$isAborted, $sentMeanwhile] = [false, ''];
$requests = function ($client, $server) use (&$isAborted, &$sentMeanwhile) {
    while (($bytes = (string) @fread($client, 65536)) !== '') {
        $sentMeanwhile .= $isAborted ? $bytes : '';
        @fwrite($server, $bytes);
    }
    @stream_socket_shutdown($server, STREAM_SHUT_WR);
};
$replies = function ($server, $client) use (&$isAborted) {
    for ($held = ''; strlen($head = (string) @stream_get_contents($server, 5)) === 5;) {
        $held .= $head . stream_get_contents($server, unpack('N', $head, 1)[1] - 4);
        if (in_array($head[0], ['E', 'R', 'Z'])) {
            @fwrite($client, str_contains($held, 'astray') ? substr($held, -6) : $held);
            [$held, $isAborted] = ['', $head[0] === 'E'];
            delay($isAborted ? slack(0.3) : 0);
            $isAborted = false;
        }
    }
};
$pooler = spawn(fn () => async(function () use ($listener, $db, $requests, $replies) {
    while ($client = stream_socket_accept($listener, -1)) {
        $server = stream_socket_client('tcp://127.0.0.1:' . $db->port());
        spawn($requests, $client, $server);
        spawn($replies, $server, $client);
    }
}));
$port = portOf($listener);
$pdo = (new Database('pgsql', $db->onPort($port)->dsn . ';sslmode=disable', $db->user, $db->password))->pipelined(cache: 0);

// After an error, libpq would write a read and its Sync apart.
$failing = spawn(outcome(...), $pdo, 'select 1 / 0');
eventually(function () use (&$isAborted) {
    return $isAborted;
});
delay(slack(0.05));
same([[[2]], 'error 22012', ''], [outcome($pdo, 'select 2'), await($failing), $sentMeanwhile]);

// A Sync that is answered without its read's result shows that the replies no longer match the reads.
throws(PDOException::class, fn () => scalar($pdo, "select 'astray'"), 'server closed the connection');
same([3, 1], [scalar($pdo, 'select 3'), $pdo->getPool()->stats()['discarded']]);
$pooler->cancel();
echo "ok\n";
?>
--EXPECT--
ok
