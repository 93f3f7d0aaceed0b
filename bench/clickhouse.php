<?php

// Streams the same rows through the client or through curl with JSONEachRow, and prints rows a second.

declare(strict_types=1);

require __DIR__ . '/../php-tests/support/init.php';

const ROWS = 2_000_000;
const SQL = "select number as id, concat('user ', toString(number)) as name, number / 7 as score, number % 2 = 0 as even from numbers(" . ROWS . ')';

[$start, $count, $rest] = [hrtime(true), 0, ''];
if ($argv[1] === 'ours') {
    foreach (clickhouse()->query(SQL) as $row) {
        $count += (int) isset($row['id']);
    }
} else {
    $curl = curl_init(setting('CLICKHOUSE_URL'));
    curl_setopt($curl, CURLOPT_POSTFIELDS, SQL . ' format JSONEachRow');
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
same(ROWS, $count);
echo $count / (hrtime(true) - $start) * 1e9;
