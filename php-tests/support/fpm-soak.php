<?php

// Drives four FPM workers with wrk through nginx, for SECONDS on each server, and kills a kept session between rounds.

require __DIR__ . '/init.php';
require __DIR__ . '/../fpm/helpers.inc';

$seconds = (int) $argv[1];
Database::servers(function (Database $shared) use ($seconds) {
    makeKeptTable($db = Database::named($shared->driver, privateServer($shared->driver)[1]));
    $fpm = new Fpm(4);
    [$workers, $port, $script] = [$fpm->workers(), freePort(), realpath(__DIR__ . '/../fpm/load.inc')];
    $parameters = ['REQUEST_METHOD' => 'GET', 'SCRIPT_FILENAME' => $script, 'DSN' => $db->dsn, 'LOGIN' => $db->user, 'PASSWORD' => $db->password];
    $location = implode(array_map(fn ($name) => "fastcgi_param $name '$parameters[$name]';", array_keys($parameters)));
    $folders = implode(array_map(fn ($kind) => "{$kind}_temp_path $fpm->folder/$kind;", ['client_body', 'fastcgi', 'proxy', 'scgi', 'uwsgi']));
    $server = "server { listen 127.0.0.1:$port; location / { fastcgi_pass unix:$fpm->folder/socket; $location } }";
    file_put_contents("$fpm->folder/nginx.conf", "daemon off; master_process off; pid $fpm->folder/pid; events {} http { access_log off; $folders $server }");
    file_put_contents("$fpm->folder/check.lua", 'function response(status, headers, body) if body ~= "ok" then print("Wrong reply: " .. body) end end');
    background(['/usr/sbin/nginx', '-e', "$fpm->folder/nginx.log", '-c', "$fpm->folder/nginx.conf"]);
    eventually(fn () => @file_get_contents("http://127.0.0.1:$port/") === 'ok');

    $others = $db->pick(
        "select pid from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()",
        "select id from information_schema.processlist where user = 'app' and id <> connection_id()"
    );
    for ($end = time() + $seconds, $warm = null; time() < $end;) {
        [$code, $report] = run(['wrk', '-t1', '-c16', '-d5s', '--timeout', '10s', '-s', "$fpm->folder/check.lua", "http://127.0.0.1:$port/"]);
        holds($code === 0 && !preg_match('/Wrong reply|Non-2xx|Socket errors/', $report) && preg_match('/(\d+) requests in/', $report, $count), $report);
        Async\delay(0.2);
        locksAreFree($db, 'after a round');
        [$memory, $descriptors] = $fpm->usage();
        $warm ??= $memory;
        printf("%s under FPM: %d requests, %d KiB, %d descriptors, %d sessions\n", $db->driver, $count[1], $memory, $descriptors, count($sessions = $db->column($others)));
        holds($memory < $warm + 4096 && count($sessions) <= 8, 'memory and sessions stay flat');
        $db->kill($sessions[array_rand($sessions)]);
    }
    same($workers, $fpm->workers());
});
