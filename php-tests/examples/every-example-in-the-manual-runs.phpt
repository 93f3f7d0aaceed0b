--TEST--
Every example in the manual runs
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$root = dirname(__DIR__, 2);
$db = Database::named('pgsql');
$server = parse_url(setting('CLICKHOUSE_URL'));
$addresses = [
    "'pgsql:host=127.0.0.1;dbname=app', 'app', 'secret'" => implode(', ', array_map(fn ($part) => var_export($part, true), [$db->dsn, $db->user, $db->password])),
    "['host' => '127.0.0.1', 'user' => 'app', 'password' => 'secret']" => var_export(['host' => $server['host'], 'port' => $server['port'], 'user' => $server['user'] ?? null, 'password' => $server['pass'] ?? null], true),
];
$count = 0;
foreach (["$root/README.md", ...glob("$root/docs/*.md")] as $page) {
    // The text block right after an example is its output.
    preg_match_all('/^```php\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?/ms', file_get_contents($page), $examples, PREG_SET_ORDER);
    foreach ($examples as $example) {
        file_put_contents($file = scratch() . '/example.php', strtr($example[1], $addresses));
        [$code, $output] = run([PHP_BINARY, '-ddisplay_errors=1', '-derror_reporting=-1', "-dauto_prepend_file=$root/php-tests/support/libraries.php", $file]);
        same([0, $example[2] ?? $output, []], [$code, $output, preg_grep('/Warning|Notice|Deprecated|<\?php|;$/', explode("\n", $output))], $page);
        $count++;
    }
}
holds($count >= 10);

$tests = implode(array_map(file_get_contents(...), glob(__DIR__ . '/*.phpt')));
same([], array_filter(glob("$root/examples/*.php"), fn ($file) => !str_contains($tests, '/examples/' . basename($file))), 'examples without a test');
echo "ok\n";
?>
--EXPECT--
ok
