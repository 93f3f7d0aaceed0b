--TEST--
Tasks share a Symfony HTTP client
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/init.inc';

$url = httpServer();
$client = new Symfony\Component\HttpClient\CurlHttpClient(['no_proxy' => '*'], 50);
$get = fn (float $seconds, string $text) => $client->request('GET', "$url/$seconds/$text")->getContent();
// A task that slept through its reply would look again only after a second.
within(0.95, fn () => concurrently(8, function (int $number) use ($get) {
    for ($round = 0; $round < 4; $round++) {
        same("$number-$round", $get(0.02 + ($number + $round) % 3 / 100, "$number-$round"));
    }
}));

$slow = spawn($get, 0.5, 'slow');
$cpu = fn () => getrusage()['ru_utime.tv_sec'] + getrusage()['ru_utime.tv_usec'] / 1e6;
$before = $cpu();
throws(Async\TimeoutException::class, fn () => timeout(0.4, fn () => $get(20, 'never')));
same('slow', await($slow));
holds($cpu() - $before < slack(0.2), 'the two do not keep waking each other');
echo "ok\n";
?>
--EXPECT--
ok
