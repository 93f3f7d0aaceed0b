--TEST--
The collector does not run while tasks switch
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

final class LoggedStatement extends PDOStatement
{
    private function __construct(public object $log)
    {
    }
}

/** It is in a cycle, so only the collector destroys it. */
final class UsesPdoWhenDestroyed
{
    public static int $destroyed = 0;
    public object $self;

    public function __construct(private PDO $pdo)
    {
        $this->self = $this;
    }

    public function __destruct()
    {
        self::$destroyed += (int) $this->pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_EXCEPTION);
    }
}

$pdo = Database::named('sqlite')->pooled(1);
$pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [LoggedStatement::class, [new stdClass()]]);

// In one of these rounds the collector's buffer is just full when the second task gives its connection up, or the first resumes.
foreach (range(-5, 5) as $room) {
    awaitAll(
        spawn(fn () => [$pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [PDOStatement::class]), suspend(), $pdo->query('select 1')]),
        spawn(function () use ($pdo, $room) {
            $pdo->query('select 1');
            gc_collect_cycles();
            new UsesPdoWhenDestroyed($pdo);
            for ($left = gc_status()['threshold'] - gc_status()['roots'] - $room; $left > 0; $left--) {
                $garbage = new stdClass();
                $garbage->self = $garbage;
            }
            suspend();
        }),
    );
}
gc_collect_cycles();
same([11, true], [UsesPdoWhenDestroyed::$destroyed, gc_enabled()]);
echo "ok\n";
?>
--EXPECT--
ok
