--TEST--
The rows are exactly the writes that returned
--FILE--
<?php

use Async\TimeoutException;

use function Async\await;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/clients.php';

// The deadlines spread around the time that a write takes, so they fall before it, inside it and just behind it.
Database::servers(function (Database $db) {
    $rounds = slack(1) > 1 ? 12 : 240;
    eachClient($db, function (Closure $connect, string $name) use ($db, $rounds) {
        $db->table('raced');
        [$returned, $timeouts, $usual, $client] = [[], 0, 0.001, null];
        for ($number = 1; $number <= $rounds; $number++) {
            $client ??= $connect();
            $run = $client[$number % 2];
            $insert = "insert into raced (v) select $number" . ($number % 4 < 2 ? '' : $db->pick(' from pg_sleep(0.002)', ' + 0 * sleep(0.002)'));
            $write = $number % 3 ? fn () => $run($insert) : fn () => [$client[0]('begin'), $run($insert), $client[0]('commit')];
            try {
                timeout($usual * mt_rand(0, 200) / 100, $number % 5 ? $write : fn () => await(spawn($write)));
                [$returned[], $usual] = [$number, $usual * 0.9];
            } catch (TimeoutException) {
                [$timeouts, $usual] = [$timeouts + 1, $usual * 1.2];
                $client = in_array($name, ['pooled', 'cached']) ? $client : null;
            }
        }
        $client = $run = $write = null;
        eventually(fn () => $db->running('insert into raced') === 0);
        $stored = $db->column('select v from raced order by v');
        holds($returned === $stored, json_encode(['lost' => array_diff($returned, $stored), 'stored in spite of a timeout' => array_diff($stored, $returned)]));
        holds($rounds < 100 || $timeouts > $rounds / 10 && count($returned) > $rounds / 10, "$timeouts timeouts");
    });
});
echo "ok\n";
?>
--EXPECT--
ok
