--TEST--
Tasks that each wait inside an object with an isolated property take memory in proportion
--FILE--
<?php

require __DIR__ . '/../support/init.php';

final class Journal
{
    private int $depth = 0;

    public function write()
    {
        $depth = ++$this->depth;
        Async\suspend();
        return $depth + $this->depth--;
    }
}

ini_set('memory_limit', '256M');
Async\isolate(Journal::class, 'depth', inherit: false);
$before = getrusage()['ru_maxrss'];
same(array_fill(0, 3000, 2), concurrently(3000, fn () => (new Journal())->write()));
$megabytes = (getrusage()['ru_maxrss'] - $before) >> 10;
holds($megabytes < 120, "3,000 tasks have taken $megabytes MB");
echo "ok\n";
?>
--EXPECT--
ok
