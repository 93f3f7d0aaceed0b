--TEST--
Engine state does not leak between tasks
--FILE--
<?php

use function Async\delay;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

class Sleepy
{
    public function __construct(public $value)
    {
    }

    public function __serialize()
    {
        suspend();
        return [$this->value];
    }
}

same([[1, 2, 3], [3, 2, 1]], concurrently(2, function ($number) {
    $values = [2, 3, 1];
    usort($values, fn ($one, $other) => suspend() ?? ($number ? $other <=> $one : $one <=> $other));
    return $values;
}));
$serialize = fn ($number) => serialize([$shared = new stdClass(), new Sleepy($number), $shared]);
same([$serialize(0), $serialize(1)], concurrently(2, $serialize));
$level = error_reporting();
same([1 => $level], array_slice(concurrently(2, fn ($number) => $number ? error_reporting() : @delay(0.001)), 1, preserve_keys: true));
echo "ok\n";
?>
--EXPECT--
ok
