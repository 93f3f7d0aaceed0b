--TEST--
Monolog loses no record
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/init.inc';

$handler = new class extends Monolog\Handler\TestHandler {
    public ?Closure $then = null;

    protected function write($record): void
    {
        delay(0.001);
        parent::write($record);
        $this->then && ($this->then)();
    }
};
$log = new Monolog\Logger('app', [$handler]);
concurrently(20, fn ($number) => $log->error("task $number"));
array_map($log->error(...), range(1, 5));
same(25, count($handler->getRecords()));

$handler->then = fn () => $log->error('again');
concurrently(2, fn () => $log->error('loop'));
holds($handler->hasWarningThatContains('infinite logging loop'), 'a real loop is still stopped');
echo "ok\n";
?>
--EXPECT--
ok
