--TEST--
Only false or an exception fails a ping and new objects get none
--FILE--
<?php

use Async\Pool;

require __DIR__ . '/../support/init.php';

$answers = [null, 0, '', true, false, new Exception()];
$pool = new Pool(fn () => new stdClass(), 1, ping: function () use (&$answers) {
    return ($answer = array_shift($answers)) instanceof Exception ? throw $answer : $answer;
});
$created = array_map(fn () => $pool->with(fn () => $pool->stats()['created']), range(0, 6));
same([[1, 1, 1, 1, 1, 2, 3], []], [$created, $answers]);
echo "ok\n";
?>
--EXPECT--
ok
