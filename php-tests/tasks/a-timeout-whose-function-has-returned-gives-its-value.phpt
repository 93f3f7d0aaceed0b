--TEST--
A timeout whose function has returned gives its value
--FILE--
<?php

use Async\CancelledException;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\shield;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$late = fn ($value) => shield(fn () => delay(slack(0.1)) ?? $value);
same('paid', timeout(slack(0.05), fn () => $late('paid')));
same('instead', timeout(slack(0.05), fn () => throws(CancelledException::class, fn () => await(spawn(delay(...), 20))) ? 'instead' : null));
same('paid', timeout(slack(0.05), fn () => [spawn($late, null), suspend(), $late('paid')][2]));

// The cancellation comes at the next wait, and work that was left to a task counts.
throws(TimeoutException::class, fn () => timeout(slack(0.05), fn () => [$late(null), suspend()]));
throws(TimeoutException::class, fn () => timeout(slack(0.05), fn () => [spawn(delay(...), 20), $late(null)]));

// A shield may wait for the clean-up of the task that awaits it.
$channel = Async\channel();
throws(TimeoutException::class, fn () => timeout(slack(0.05), function () use ($channel) {
    try {
        await(spawn(fn () => shield($channel->next(...))));
    } finally {
        $channel->close();
    }
}));

same('paid', spawn($late, 'paid')->awaitWithin(slack(0.05)));
throws(DomainException::class, fn () => spawn(fn () => throw $late(new DomainException()))->awaitWithin(slack(0.05)));
echo "ok\n";
?>
--EXPECT--
ok
