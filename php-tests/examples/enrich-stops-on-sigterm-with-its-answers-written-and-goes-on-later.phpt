--TEST--
Enrich stops on sigterm with its answers written and goes on later
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->admin()->exec('drop table if exists customers; create table customers (id serial primary key, name text not null, answer text)');
$db->admin()->exec("insert into customers (name) select 'c' || n from generate_series(1, 700) n");
$settings = ['DB_DSN' => $db->dsn, 'DB_USER' => $db->user, 'DB_PASSWORD' => $db->password, 'SERVICE_URL' => httpServer() . '/0.05/'] + getenv();
$command = [PHP_BINARY, __DIR__ . '/../../examples/enrich.php'];
$answered = fn () => (int) $db->column('select count(*) from customers where answer = name')[0];

[$job, , $output] = background($command, $settings);
eventually(fn () => $answered() > 0, 10);
proc_terminate($job, SIGTERM);
$log = stream_get_contents($output);
same([0, "Stopped after {$answered()} answers\n"], [proc_close($job), $log]);

// One at a time would take half a minute.
$left = 700 - $answered();
same([[0, "Finished after $left answers\n"], 700], [within(15, fn () => run($command, $settings)), $answered()]);
$db->admin()->exec('drop table customers');
echo "ok\n";
?>
--EXPECT--
ok
