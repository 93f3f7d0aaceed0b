--TEST--
Prometheus serves metrics with escaped labels
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[, , $output] = background([PHP_BINARY, __DIR__ . '/../../examples/prometheus.php', '0', "a\"b\\c\nd"]);
$url = trim(fgets($output));
$silent = stream_socket_client('tcp://127.0.0.1:' . parse_url($url, PHP_URL_PORT));
$label = 'pool="a\"b\\\\c\nd"';
eventually(fn () => !str_contains(file_get_contents($url), "async_pool_wait_seconds_count{{$label}} 0\n"));

$samples = [];
foreach (explode("\n", rtrim(file_get_contents($url))) as $line) {
    if (preg_match('/^# TYPE (\w+) (gauge|counter|histogram)$/', $line, $type)) {
        $family = $type[1];
        continue;
    }
    same(1, preg_match('/^(\w+)\{' . preg_quote($label) . '(,\w+="[^"]+")?\} (\S+)$/', $line, $parts), $line);
    holds(str_starts_with($parts[1], $family) && is_numeric($parts[3]), $line);
    $samples[substr($parts[1], strlen('async_pool_')) . $parts[2]] = $parts[3];
}
same(['2', '2', '0'], [$samples['max'], $samples['created_total'], $samples['discards_total,reason="lost"']]);
same($samples['hold_seconds_count'], $samples['hold_seconds_bucket,le="+Inf"']);
holds(str_contains(warnings(fn () => file_get_contents("$url/other"))[0], '404'));
echo "ok\n";
?>
--EXPECT--
ok
