<?php

/** Runs the lines as a script, which must print nothing and call no error handler. Returns the entries of its error log. */
function mistakesOf(array $lines, array $ini = [], int $exitCode = 0)
{
    touch($log = scratch() . '/errors');
    $code = 'set_error_handler(fn ($level, $message) => print($message)); ' . implode("\n", $lines);
    same([$exitCode, ''], script($code, $ini + ['log_errors' => 1, 'error_log' => $log]));
    return preg_split('/^(?=\[)/m', file_get_contents($log), flags: PREG_SPLIT_NO_EMPTY);
}

/** There is one entry for each of these lines, in that order, and each names the remedy. */
function reports(array $lines, string $remedy, array $entries)
{
    same(count($lines), count($entries), 'entries in ' . json_encode($entries));
    foreach ($entries as $index => $entry) {
        holds(preg_match("/script\.php(:| on line )$lines[$index]\b/", $entry) && stripos($entry, $remedy) !== false, "line $lines[$index] and $remedy in $entry");
    }
}
