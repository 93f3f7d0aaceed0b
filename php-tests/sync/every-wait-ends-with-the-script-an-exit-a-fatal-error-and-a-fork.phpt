--TEST--
Every wait ends with the script, an exit, a fatal error and a fork
--FILE--
<?php

use function Async\{spawn, suspend};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/waits.php';

$start = 'require "' . __DIR__ . '/../support/waits.php";
    $all = array_map(fn ($make) => $make(), waits());
    $ended = 0;
    $park = function ($spawn) use ($all, &$ended) {
        foreach ($all as [$wait]) {
            $spawn(function () use ($wait, &$ended) { try { $wait(); } finally { $ended++; } });
        }
        settleDown();
    };
    register_shutdown_function(function () use (&$ended) { echo "$ended ended"; });';
$count = count(waits());

same([0, "$count ended"], script($start . '$park(Async\daemon(...));'));
same([3, '0 ended'], script($start . '$park(spawn(...)); exit(3);'));
same([3, '0 ended'], script($start . '$park(spawn(...)); foreach ($all as [, $grant]) { $grant(); } exit(3);'));

[$code, $output] = script($start . '$park(spawn(...));');
same([255, true, true], [$code, str_contains($output, 'Deadlock: no task can run again'), str_ends_with($output, "$count ended")], $output);

[$code, $output] = script($start . '$park(spawn(...)); register_shutdown_function(fn () => print(", " . count(Async\tasks()))); trigger_error("Dead", E_USER_ERROR);');
same([255, true], [$code, str_ends_with($output, '0 ended, 1')], $output);

// The child has none of the waiters, so what it grants stays with it.
same([0, "0 ended, $count ended"], script($start . '$park(spawn(...));
    $all["recv"][1]();
    if (pcntl_fork() === 0) {
        foreach (["semaphore", "mutex", "deferred"] as $name) { $all[$name][1](); $all[$name][2](false); }
        $channel = (new ReflectionFunction($all["recv"][1]))->getStaticVariables()["channel"];
        same("value", $channel->recv());
        $receiver = spawn($channel->recv(...));
        suspend();
        $channel->send("own");
        same("own", $receiver->await());
        exit;
    }
    pcntl_wait($status);
    echo ", ";
    foreach (array_slice($all, 1) as [, $grant]) { $grant(); }'));

// What the main script was in when a fatal error struck is over for its shutdown functions.
[$code, $output] = script('[$a, $b] = [Async\channel(), Async\channel()];
    Async\group(function ($group) use ($a, $b) {
        register_shutdown_function(function () use ($a, $b, $group) {
            throws(LogicException::class, fn () => $group->spawn(fn () => 1), "has ended");
            spawn(fn () => $b->send(Async\selectNow([Async\SelectCase::send($a, 1)]) ? "taken" : "refused"));
            echo $b->recv();
        });
        spawn(fn () => trigger_error("Dead", E_USER_ERROR));
        $a->recv();
    });');
same([255, true], [$code, str_ends_with($output, 'refused')], $output);
echo "ok\n";
?>
--EXPECT--
ok
