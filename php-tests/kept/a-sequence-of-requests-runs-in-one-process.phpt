--TEST--
A sequence of requests runs in one process
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../fpm/helpers.inc';

// Under make valgrind, the server runs under valgrind too, and its exit code tells of any error.
$command = phpCommand('');
array_splice($command, -1, 1, ['-q', '-dhtml_errors=0', '-S', $address = '127.0.0.1:' . freePort(), __DIR__ . '/../fpm/request.inc']);
$server = proc_open($command, [['pipe', 'r'], $log = ['file', scratch() . '/log', 'a'], $log], $pipes);
atEnd(fn () => is_resource($server) && proc_terminate($server));
eventually(fn () => (bool) @stream_socket_client("tcp://$address"), 10);
$context = stream_context_create(['http' => ['ignore_errors' => true, 'timeout' => slack(30)]]);
$get = fn (array $query) => file_get_contents("http://$address/?" . http_build_query($query), false, $context);

Database::servers(function (Database $db) use ($get) {
    makeKeptTable($db);
    foreach (['normal', 'exit', 'exception', 'fatal'] as $ending) {
        foreach (STATES as $number => $state) {
            $common = ['DRIVER' => $db->driver, 'WAY' => ($number + strlen($ending)) % 2 ? 'pooled' : 'leased'];
            holds(str_starts_with($output = $get($common + ['STATE' => $state, 'ENDING' => $ending]), 'ending'), $output);
            locksAreFree($db, "$ending in state $state");
            same(CLEAN, $get($common), "$ending in state $state");
        }
    }
});
proc_terminate($server, SIGINT);
same(0, proc_close($server), file_get_contents($log[1]));
echo "ok\n";
?>
--EXPECT--
ok
