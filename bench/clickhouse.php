<?php

// Streams the same rows through the client or through curl with JSONEachRow: CONTENDER ROWS. Prints rows a second.

declare(strict_types=1);

require __DIR__ . '/../php-tests/support/init.php';

$rows = (int) $argv[2];
$sql = "select number as id, concat('user ', toString(number)) as name, number / 7 as score, number % 2 = 0 as even from numbers($rows)";

[$start, $count, $rest] = [hrtime(true), 0, ''];
if ($argv[1] === 'ours') {
    foreach (clickhouse()->query($sql) as $row) {
        $count += (int) isset($row['id']);
    }
} else {
    $curl = curl_init(setting('CLICKHOUSE_URL'));
    curl_setopt($curl, CURLOPT_POSTFIELDS, $sql . ' format JSONEachRow');
    curl_setopt($curl, CURLOPT_WRITEFUNCTION, function (CurlHandle $curl, string $chunk) use (&$count, &$rest): int {
        $lines = explode("\n", $rest . $chunk);
        $rest = array_pop($lines);
        foreach ($lines as $line) {
            $count += (int) isset(json_decode($line, true)['id']);
        }
        return strlen($chunk);
    });
    curl_exec($curl);
}
same($rows, $count);
echo $count / (hrtime(true) - $start) * 1e9;
