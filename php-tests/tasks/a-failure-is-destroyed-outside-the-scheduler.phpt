--TEST--
A failure is destroyed outside the scheduler
--FILE--
<?php

use function Async\async;
use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

final class Failure extends Exception
{
    public function __destruct()
    {
        spawn(fn () => $GLOBALS['spawned'] = true);
    }
}

$slow = spawn(fn () => delay(slack(0.2)));
try {
    async(function () use ($slow) {
        $failing = spawn(fn () => [delay(slack(0.05)), throw new Failure()]);
        try {
            timeout(0.01, fn () => awaitAll($failing, $slow));
        } catch (Async\TimeoutException) {
        }
    });
} catch (Failure) {
}
await($slow);
holds($spawned);
echo "ok\n";
?>
--EXPECT--
ok
