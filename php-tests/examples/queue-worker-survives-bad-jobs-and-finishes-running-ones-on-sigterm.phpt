--TEST--
Queue worker survives bad jobs and finishes running ones on sigterm
--EXTENSIONS--
pcntl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->admin()->exec('drop table if exists worker_jobs');
$settings = [
    'QUEUE_DSN' => "$db->dsn;application_name=queue_worker", 'QUEUE_USER' => $db->user, 'QUEUE_PASSWORD' => $db->password,
    'QUEUE_TABLE' => 'worker_jobs', 'QUEUE_WORKERS' => '2', 'QUEUE_TIMEOUT' => (string) slack(1.5),
];
[$worker, , $output] = background([PHP_BINARY, __DIR__ . '/../../examples/queue-worker.php'], $settings + getenv());
same("Started 2 workers\n", fgets($output));
$add = fn (string ...$payloads) => $db->admin()->exec("insert into worker_jobs (payload) values ('" . implode("'), ('", $payloads) . "')");
$states = fn () => $db->column('select state from worker_jobs order by id');

$add('{"seconds": 600}', '{}', '{"seconds": 0.01}', '{"seconds": 0.01}');
eventually(fn () => $states() === ['failed', 'failed', 'done', 'done'], 8);

// A job whose connection dies goes back in the queue. Rows that a worker has locked have an xmax.
$locks = fn () => $db->column("select xmax::text from worker_jobs where state = 'ready' and xmax::text <> '0'");
$add('{"seconds": 0.5}');
eventually(fn () => count($locks()) === 1);
$db->column("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'queue_worker'");
eventually(fn () => $states()[4] === 'done', 8);

$add('{"seconds": 1}', '{"seconds": 1}', '{"seconds": 0}');
eventually(fn () => count($locks()) === 2);
proc_terminate($worker, SIGTERM);
$log = stream_get_contents($output);
same([0, ['done', 'done', 'ready']], [proc_close($worker), array_slice($states(), 5)]);
same([7, true], [preg_match_all('/^Job \d/m', $log), str_ends_with($log, "Stopped\n")], $log);
echo "ok\n";
?>
--EXPECT--
ok
