--TEST--
Release works where tasks cannot switch
--EXTENSIONS--
pcntl
--FILE--
<?php

use Async\Pool;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

pcntl_async_signals(true);
$inCollector = function (Closure $body) {
    $cycle = new class ($body) {
        public $self;

        public function __construct(private Closure $body)
        {
            $this->self = $this;
        }

        public function __destruct()
        {
            ($this->body)();
        }
    };
    unset($cycle);
    gc_collect_cycles();
};
$inSignalHandler = fn (Closure $body) => [pcntl_signal(SIGUSR1, $body), posix_kill(getmypid(), SIGUSR1)];
$pool = new Pool(fn () => new stdClass(), 1, fn () => delay(0.001), close: fn () => delay(0.001));
foreach ([inDestructor(...), $inCollector, $inSignalHandler, withoutSwitching(...)] as $where) {
    foreach (['release', 'discard'] as $giveBack) {
        $object = $pool->acquire();
        $waiter = spawn(fn () => $pool->with(fn () => 'served'));
        suspend();
        $where(fn () => $pool->$giveBack($object));
        same('served', await($waiter));
    }
}
$object = $pool->acquire();
register_shutdown_function(fn () => [$pool->release($object), print(stats($pool))]);
?>
--EXPECT--
1 0 0 5 4
