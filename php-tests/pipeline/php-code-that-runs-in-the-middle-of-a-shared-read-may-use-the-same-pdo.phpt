--TEST--
PHP code that runs in the middle of a shared read may use the same PDO
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('nested');
    $pdo = $db->pipelined(1, 4);
    $value = fn (Closure $make) => new class ($make) {
        public function __construct(private Closure $make)
        {
        }

        public function __toString()
        {
            return (string) ($this->make)();
        }
    };
    same(range(0, 11), concurrently(12, function (int $task) use ($pdo, $value) {
        ($statement = $pdo->prepare('select cast(? as decimal)'))->execute([$value(fn () => match ($task % 3) {
            0 => scalar($pdo, "select $task"),
            1 => $task * $pdo->exec("insert into nested (v) values ($task)"),
            2 => [delay(0.01), $task][1],
        })]);
        return (int) $statement->fetchColumn();
    }));

    // A statement that tasks share gives each its own rows, or throws.
    $shared = $pdo->prepare('select cast(? as decimal)');
    concurrently(8, function (int $task) use ($shared) {
        $shared->execute([$task]);
        same("$task", $shared->fetchColumn());
    });

    $events = [];
    $pdo->getPool()->observe(function (Async\PoolEvent $event) use (&$events, $pdo) {
        $event->kind === 'query' && $events[] = [$event->sql, $event->error?->getCode(), scalar($pdo, 'select 5')];
    });
    concurrently(3, fn (int $task) => outcome($pdo, "select $task" . ($task ? '' : ' +')));
    sort($events);
    same([['select 0 +', $db->pick('42601', '42000'), 5], ['select 1', null, 5], ['select 2', null, 5]], $events);
});
echo "ok\n";
?>
--EXPECT--
ok
