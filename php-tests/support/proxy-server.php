<?php

// Forwards connections to a port on loopback and misbehaves on command. See Proxy.php.

[, $target, $latency] = $argv;
$options = ['socket' => ['tcp_nodelay' => true, 'backlog' => 512], 'ssl' => ['local_cert' => $argv[3] ?? null]];
$server = stream_socket_server('tcp://127.0.0.1:0', context: stream_context_create($options));
echo explode(':', stream_socket_get_name($server, false))[1], "\n";

// One end for each direction, keyed by the socket that it reads.
$ends = [];
[$trips, $connections, $peak, $cutAfter, $marker, $lingers] = [0, 0, 0, null, null, false];
// Connections go to the targets in turn. The countdown is of the round trips until one loses its request or its reply.
[$targets, $stallsAtCut, $countdown, $losesRequest] = [explode(',', $target), false, 0, false];
$delaysReadiness = false;
$close = function (object $end) use (&$ends) {
    foreach ([$end->from, $end->to] as $socket) {
        unset($ends[(int) $socket]);
        is_resource($socket) && fclose($socket);
    }
};

while (true) {
    [$read, $write, $none, $wait] = [[STDIN, $server], [], null, 1.0];
    foreach ($ends as $end) {
        if (!$end->stalled && !$end->ended && count($end->queue) < 64) {
            $read[] = $end->from;
        }
        if ($end->queue && !$end->stalled) {
            $due = $end->queue[0][0] - microtime(true);
            $due > 0 ? $wait = min($wait, $due) : $write[] = $end->to;
        }
    }
    stream_select($read, $write, $none, 0, (int) ($wait * 1e6));

    foreach ($read as $socket) {
        if ($socket === STDIN) {
            [$command, $argument] = explode(' ', trim(fgets(STDIN) ?: exit), 2) + ['', ''];
            match ($command) {
                'stall' => array_map(fn ($end) => $end->stalled = true, $ends),
                'reset' => array_map($close, $ends),
                'cut', 'hang' => [$cutAfter, $stallsAtCut] = [$argument === '' ? null : (int) $argument, $command === 'hang'],
                'lose-request', 'lose-reply' => [$countdown, $losesRequest] = [(int) $argument, $command === 'lose-request'],
                'lose' => $marker = $argument,
                'linger' => $lingers = true,
                'delay-readiness' => $delaysReadiness = true,
                'counts' => null,
            };
            echo json_encode(compact('trips', 'connections', 'peak') + ['isArmed' => $cutAfter !== null || $countdown > 0]), "\n";
        } elseif ($socket === $server) {
            [$client, $target] = [@stream_socket_accept($server, 0), $targets[$connections % count($targets)]];
            $isReady = $client && (!isset($argv[3]) || @stream_socket_enable_crypto($client, true, STREAM_CRYPTO_METHOD_TLS_SERVER));
            $upstream = $isReady ? @stream_socket_client("tcp://127.0.0.1:$target", context: stream_context_create($options)) : false;
            foreach ($upstream ? [[$client, $upstream], [$upstream, $client]] : [] as [$from, $to]) {
                stream_set_blocking($from, false);
                stream_set_read_buffer($from, 0);
                $flags = ['isClient' => $from === $client, 'answered' => true] + array_fill_keys(['stalled', 'ended', 'doomed', 'hangs'], false);
                $ends[(int) $from] = (object) (compact('from', 'to') + ['queue' => []] + $flags);
            }
            [$connections, $peak] = [$connections + 1, max($peak, intdiv(count($ends), 2))];
            unset($client, $upstream, $from, $to);
        } elseif ($end = $ends[(int) $socket] ?? null) {
            [$data, $back] = [(string) @fread($socket, 1 << 18), $ends[(int) $end->to]];
            $end->ended = $data === '' && feof($socket);
            if ($end->ended && $lingers && !$end->isClient) {
                continue;
            }
            if ($end->isClient && $data !== '') {
                if ($end->answered && --$countdown === 0) {
                    $losesRequest ? [$data, $end->ended] = ['', true] : $back->doomed = true;
                }
                [$trips, $end->answered] = [$trips + (int) $end->answered, false];
                if ($marker !== null && str_contains($data, $marker)) {
                    [$back->doomed, $marker] = [true, null];
                }
            } elseif ($end->doomed) {
                [$data, $end->ended] = ['', true];
            } elseif ($data !== '') {
                $back->answered = true;
                if ($cutAfter !== null && ($cutAfter -= strlen($data)) <= 0) {
                    [$data, $end->ended, $cutAfter] = [substr($data, 0, strlen($data) + $cutAfter), true, null];
                    $end->hangs = $stallsAtCut;
                }
            }
            if ($delaysReadiness && !$end->isClient && str_ends_with($data, "Z\0\0\0\5I")) {
                array_push($end->queue, [0, substr($data, 0, -6)], [microtime(true) + 0.002, substr($data, -6)]);
                continue;
            }
            $end->queue[] = [microtime(true) + ($end->isClient ? (float) $latency : 0), $data];
        }
    }

    foreach ($ends as $key => $end) {
        while (isset($ends[$key]) && !$end->stalled && $end->queue && $end->queue[0][0] <= microtime(true)) {
            $written = @fwrite($end->to, $end->queue[0][1]);
            if ($written !== false && ($end->queue[0][1] = substr($end->queue[0][1], $written)) !== '') {
                break;
            }
            array_shift($end->queue);
            if ($written === false || $end->ended && !$end->hangs && !$end->queue && ($end->isClient || !$lingers)) {
                $close($end);
            }
        }
    }
}
