--TEST--
An error handler that throws at what a pool reports harms no task
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$code, $output] = script(<<<'PHP'
    set_error_handler(fn ($level, $message) => throw new ErrorException($message, 0, $level));
    $make = fn () => new stdClass();
    $fail = fn () => throw new DomainException('from a hook');

    ($pool = new Pool($make, 2))->configure(leakThreshold: 0.01);
    same('waited', inTask(fn () => $pool->with(fn () => delay(slack(0.05)) ?? 'waited')));
    same('computed', $pool->with(function () {
        for ($end = microtime(true) + 0.02; microtime(true) < $end;);
        return 'computed';
    }));

    ($pool = new Pool($make, 2, close: $fail))->configure(min: 1, maxLifetime: 0.01, healthcheckInterval: 0.01);
    $pool->discard($pool->acquire());
    delay(slack(0.05));
    $pool->close();

    ($pool = new Pool($make, 2))->observe($fail);
    same(1, $pool->with(fn () => 1));
    echo 'goes on';
    PHP, ['error_log' => '/dev/stderr']);
holds($code === 0 && str_ends_with($output, 'goes on'), $output);
same(2, substr_count($output, 'longer than leakThreshold'), $output);
holds(substr_count($output, 'closing an object threw DomainException') > 1 && str_contains($output, 'the observer threw DomainException'), $output);
echo "ok\n";
?>
--EXPECT--
ok
