<?php

// Runs tasks, pools and kept connections in several threads at once. It needs a thread-safe PHP with libphp, as make test-zts builds it.

require __DIR__ . '/init.php';

[$threads, $requests] = [6, 60];
$config = fn (string $option) => trim(run([setting('PHP_CONFIG'), $option])[1]);
$libraries = $config('--prefix') . '/lib';
$server = scratch() . '/threads';
same([0, ''], run(['cc', '-D_GNU_SOURCE', '-pthread', ...explode(' ', $config('--includes')), __DIR__ . '/threads.c', "-L$libraries", "-Wl,-rpath,$libraries", '-lphp', '-o', $server]));

Database::servers(fn (Database $db) => $db->table('threaded'));
same([0, str_repeat('.', $threads * $requests)], run([$server, __DIR__ . '/threaded-request.php', (string) $threads, (string) $requests]));
Database::servers(function (Database $db) use ($threads, $requests) {
    $committed = $threads * $requests * 2;
    same([[$committed, $committed, 0]], outcome($db->admin(), 'select count(*), count(distinct v), max(v % 2) from threaded'));
});
echo "$threads threads have served $requests requests each\n";
