--TEST--
An error in the stream never becomes rows, and a value never an error
--FILE--
<?php

use Async\ClickHouse\Client;
use Async\ClickHouse\ServerException;

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$error = fn (string $version) => "Code: 241. DB::Exception: Memory limit exceeded. (MEMORY_LIMIT_EXCEEDED) (version $version (official build))\n";
$string = fn (string $text) => (strlen($text) < 128 ? chr(strlen($text)) : chr(strlen($text) & 127 | 128) . chr(strlen($text) >> 7)) . $text;
// The rows that a server's reply gives when it comes in two chunks, and the code of its exception.
$play = function (string $headers, string $body, int $split, bool $isCut) {
    $listener = stream_socket_server('tcp://127.0.0.1:0');
    $server = spawn(function () use ($listener, $headers, $body, $split, $isCut) {
        $peer = stream_socket_accept($listener);
        for ($request = ''; !str_ends_with($request, 'select v'); $request .= fread($peer, 65536)) {
        }
        fwrite($peer, "HTTP/1.1 200 OK\r\n{$headers}Transfer-Encoding: chunked\r\n\r\n");
        foreach ([substr($body, 0, $split), substr($body, $split)] as $chunk) {
            fwrite($peer, dechex(strlen($chunk)) . "\r\n$chunk\r\n");
            delay(0.001);
        }
        fwrite($peer, $isCut ? '' : "0\r\n\r\n");
    });
    try {
        [$rows, $code] = [[], null];
        foreach ((new Client(['port' => portOf($listener)]))->query('select v') as $row) {
            $rows[] = $row['v'];
        }
    } catch (ServerException $failure) {
        $code = $failure->getCode();
    }
    await($server);
    return [$rows, $code];
};
$servers = [
    '24.8' => ['', $error('24.8.3.59'), false],
    '25.8' => ['', "__exception__\r\n" . $error('25.8.1.1'), true],
    '26.3' => ["X-ClickHouse-Exception-Tag: abcdefgh\r\n", "\r\n__exception__\r\nabcdefgh\r\n" . $error('26.3.1.1') . "110 abcdefgh\r\n__exception__\r\n", true],
];
$step = slack(1) > 1 ? 37 : 3;
foreach ($servers as $version => [$headers, $ending, $isCut]) {
    foreach (['UInt8' => ["\7\7", [7, 7]], 'String' => ["\1a\1b", ['a', 'b']]] as $type => [$bytes, $rows]) {
        $start = "\1\1v" . $string($type) . $bytes;
        for ($split = strlen($start); $split < strlen($start . $ending); $split += $step) {
            same([$rows, 241], $play($headers, $start . $ending, $split, $isCut), "$version, $type, split at $split");
        }
    }
    foreach ([$error('24.8.3.59'), $servers['25.8'][1], str_replace('abc', 'xyz', $servers['26.3'][1])] as $value) {
        $body = "\1\1v\6String" . $string($value) . $string($value);
        same([[$value, $value], null], $play($headers, $body, 40, false), "values on $version");
        same(241, $play($headers, $body . $ending, 40, $isCut)[1], "values and an error on $version");
    }
}

foreach ([false, true] as $compression) {
    foreach ($servers as [, $text]) {
        same($text, clickhouse(['compression' => $compression])->query('select {x:String}', ['x' => $text])->fetchOne());
    }
}
echo "ok\n";
?>
--EXPECT--
ok
