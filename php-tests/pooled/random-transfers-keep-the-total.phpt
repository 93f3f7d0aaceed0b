--TEST--
Random transfers keep the total
--FILE--
<?php

use Async\CancelledException;

use function Async\await_all;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('accounts');
    $db->admin()->exec('insert into accounts (v) values (100)' . str_repeat(', (100)', 9));
    $pdo = $db->pooled(5, cache: 8);
    mt_srand(1);
    $tasks = array_map(fn ($number) => spawn(function () use ($pdo, $db, $number) {
        [$from, $to, $amount] = [mt_rand(1, 5), mt_rand(6, 10), mt_rand(-30, 30)];
        $pdo->exec($db->pick('begin', 'begin', 'begin immediate'));
        $pdo->prepare('update accounts set v = v - ? where id = ?')->execute([$amount, $from]);
        delay(mt_rand(0, 2) / 1000);
        if ($number % 7 < 2) {
            return $number % 7 ? throw new DomainException() : 'forgot';
        }
        $pdo->prepare('update accounts set v = v + ? where id = ?')->execute([$amount, $to]);
        return $pdo->commit();
    }), range(1, 200));
    for ($i = 0; $i < 30; $i++) {
        delay(0.002);
        current(array_filter($tasks, fn ($task) => !$task->isDone() && mt_rand(0, 2) === 0) ?: $tasks)->cancel();
    }
    [$results, $errors] = await_all($tasks);
    same([], array_diff(array_map(get_class(...), $errors), [DomainException::class, CancelledException::class]));
    holds(count(array_filter($results, is_bool(...))) > 100);
    same([1000, 0], [(int) scalar($pdo, 'select sum(v) from accounts'), $pdo->getPool()->activeCount()]);
});
echo "ok\n";
?>
--EXPECT--
ok
