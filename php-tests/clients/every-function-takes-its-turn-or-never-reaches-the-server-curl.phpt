--TEST--
Every function takes its turn or never reaches the server: curl
--EXTENSIONS--
curl
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

require __DIR__ . '/turns.inc';

[$easy, $multi, $neverReaches] = classify(
    namesOf('curl'),
    words('exec upkeep setopt setopt_array reset pause multi_getcontent multi_add_handle', 'curl_'),
    words('exec select setopt remove_handle', 'curl_multi_'),
    [
        ...words('init copy_handle errno error escape unescape getinfo strerror version file_create', 'curl_'),
        ...words('init errno info_read strerror get_handles', 'curl_multi_'),
        ...words('init init_persistent close errno setopt strerror', 'curl_share_'),
        ...words('__construct getFilename getMimeType getPostFilename setMimeType setPostFilename', 'CURLFile::', 'CURLStringFile::'),
    ],
    // Wrapped, and tested by themselves.
    words('curl_close curl_multi_close'),
);

$url = httpServer();
$proxy = new Proxy(parse_url($url, PHP_URL_PORT));
// Both an easy and a multi handle run the callback, and neither may change while it waits.
foreach ([false, true] as $throughMulti) {
    [$curl, $group, $state] = [curl_init("http://127.0.0.1:$proxy->port/0/text"), curl_multi_init(), new ArrayObject()];
    curl_setopt_array($curl, [CURLOPT_PROXY => '', CURLOPT_WRITEFUNCTION => function ($curl, $text) use ($state) {
        $state['inside'] = true;
        eventually(fn () => isset($state['done']), 30);
        curl_setopt($curl, CURLOPT_PRIVATE, $text);
        return strlen($text);
    }]);
    $holder = spawn(function () use ($curl, $group, $throughMulti) {
        $throughMulti ? curl_multi_add_handle($group, $curl) : curl_exec($curl);
        while (curl_multi_exec($group, $running) === CURLM_OK && $running) {
            curl_multi_select($group);
        }
    });
    eventually(fn () => isset($state['inside']));
    $handles = [$curl, $group, curl_share_init(), new CURLFile('/dev/null'), new CURLStringFile('', '')];
    noneReaches($neverReaches, $handles, fn () => $proxy->counts()['trips']);
    allWait($throughMulti ? [...$easy, ...$multi] : $easy, $handles, fn () => $state['done'] = true);
    await($holder);
}
echo "ok\n";
?>
--EXPECT--
ok
