--TEST--
An unreferenced pool closes itself even in a cycle
--FILE--
<?php

use Async\Pool;

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$owner = new stdClass();
$owner->pool = new Pool(fn () => (object) ['owner' => $owner], 2, fn () => $owner, fn () => $owner, close: fn () => print($owner ? "closed\n" : ''));
$owner->pool->configure(healthcheckInterval: 60)->with(fn () => suspend());
$owner->task = spawn(fn () => $owner);
await($owner->task);
$weak = WeakReference::create($owner);
unset($owner);
gc_collect_cycles();
suspend();
gc_collect_cycles();
same(null, $weak->get());

(new Pool(fn () => new stdClass(), 1, close: fn () => print("closed at once\n")))->with('is_object');
echo 'end';
?>
--EXPECT--
closed
closed at once
end
