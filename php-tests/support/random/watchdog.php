<?php

// Shows the journal of a program that never finished, and kills the process that started this one if it hangs: JOURNAL PID SECONDS.

[, $path, $process, $seconds] = $argv;
$journal = fopen($path, 'r');
do {
    [$input, $none] = [[STDIN], null];
    $hangs = stream_select($input, $none, $none, (int) $seconds) === 0;
} while (!$hangs && fread(STDIN, 4096) !== '');

$log = stream_get_contents($journal);
if ($hangs || $log !== '') {
    echo 'FAILED ', trim((string) strtok($log, "\n")), ': the process ', $hangs ? 'hangs' : 'died', "\n", $log;
}
if ($hangs) {
    exec('kill -KILL ' . (int) $process);
}
