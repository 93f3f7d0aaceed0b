--TEST--
Cycles through channels, cases and outcomes are collected
--FILE--
<?php

use Async\Context;
use Async\Deferred;
use Async\Once;
use Async\Pool;
use Async\SelectCase;
use Async\TaskGroup;

use function Async\{channel, group, select, selectWithin, spawn};

require __DIR__ . '/../support/init.php';

$cycles = [
    fn ($node) => ($node->next = channel(1))->send($node),
    fn ($node) => $node->next = SelectCase::send(channel(), $node),
    fn ($node) => ($node->next = new Deferred())->complete($node),
    fn ($node) => ($node->next = new Deferred())->fail(new class ($node) extends Exception {
        public function __construct(public $node)
        {
        }
    }),
    fn ($node) => ($node->next = new Once())->run(fn () => $node),
    fn ($node) => $node->next = spawn(fn () => $node)->join(),
    fn ($node) => $node->next = (new Pool(fn () => new stdClass(), 1))->observe(fn () => $node),
    function ($node) {
        ($channel = channel(1))->send($node);
        $node->next = select([$channel]);
    },
    function ($node) {
        ($channel = channel(1))->send($node);
        $node->next = (fn () => yield from $channel)();
        $node->next->current();
    },
];
foreach ($cycles as $number => $tie) {
    $weak = WeakReference::create($node = new stdClass());
    $tie($node);
    unset($node);
    gc_collect_cycles();
    same(null, $weak->get(), "cycle $number");
}

// Nothing is kept of a wait or a scope that is over.
$weak = WeakReference::create($value = new stdClass());
$channel = channel();
same(null, selectWithin(0.001, [SelectCase::send($channel, $value)]));
$token = Context::withValue('key', $value, Context::token(...));
group(fn (TaskGroup $group) => $group->token()->onCancel(fn () => $value));
unset($value);
same(null, $weak->get());

// What a parked task can reach is no garbage.
$task = spawn(function () {
    $channel = channel(1);
    $channel->send($channel);
    spawn(fn () => [gc_collect_cycles(), $channel->recv()]);
    $channel->send('second');
    return $channel->recv();
});
same('second', $task->await());
echo "ok\n";
?>
--EXPECT--
ok
