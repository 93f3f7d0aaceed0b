--TEST--
A request leaves nothing behind for the next
--INI--
async_pool.log_mistakes=0
--FILE--
<?php

use Async\Task;

use function Async\{delay, request, spawn, tasks};

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('requests');
    [$pdo, $log] = [$db->pooled(1), new ArrayObject()];
    $setting = fn () => $pdo->query($db->pick('show work_mem', 'select @mark'))->fetchColumn();
    $before = request($setting);
    $endings = [fn () => 'response', fn () => throw new DomainException()];
    foreach ($endings as $number => $ending) {
        $handler = function () use ($pdo, $db, $log, $ending) {
            $pdo->exec($db->pick("set work_mem = '77MB'", 'set @mark = 77'));
            $pdo->setAttribute(PDO::ATTR_CASE, PDO::CASE_UPPER);
            $pdo->beginTransaction();
            $pdo->exec('insert into requests (v) values (1)');
            spawn(fn () => [delay(0.01), $log[] = 'left behind']);
            return $ending();
        };
        $number === 0 ? same('response', request($handler)) : throws(DomainException::class, fn () => request($handler));
        // The task is awaited after a response, and cancelled after a failure.
        same([['left behind'], [Task::current()]], [(array) $log, tasks()]);
        $next = fn () => [$pdo->inTransaction(), $setting(), $pdo->query('select count(*) as n from requests')->fetch(PDO::FETCH_ASSOC)];
        same([false, $before, ['n' => 0]], request($next));
    }
});
throws(RangeException::class, fn () => request(fn () => spawn(fn () => throw new RangeException()) && delay(5)));
same(5, request(fn () => 5));
echo "ok\n";
?>
--EXPECT--
ok
