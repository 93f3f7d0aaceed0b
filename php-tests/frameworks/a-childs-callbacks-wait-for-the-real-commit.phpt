--TEST--
A child's afterCommit callbacks and jobs wait for the real commit
--FILE--
<?php

use Async\Deferred;
use Illuminate\Support\Facades\DB;

use function Async\{request, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

Database::all(function (Database $db) {
    $app = pooledApplication($db);
    $log = new ArrayObject();
    $take = fn () => $log->exchangeArray([]);
    $register = function (string $name) use ($app, $log) {
        DB::afterCommit(fn () => $log->append("$name at " . DB::transactionLevel()));
        $app['db.transactions']->addCallbackForRollback(fn () => $log->append("no $name"));
    };
    $children = function () use ($app, $register, $take) {
        inTask($register, 'plain');
        inTask(fn () => DB::transaction(fn () => [$register('released'), inTask($register, 'grandchild')]));
        inTask(fn () => throws(DomainException::class, fn () => DB::transaction(fn () => [inTask($register, 'undone'), throw new DomainException()])));
        throws(DomainException::class, fn () => inTask(fn () => [DB::beginTransaction(), $register('abandoned'), throw new DomainException()]));
        inTask(fn () => $app['queue']->push(new StoreNumber(1, afterCommit: true)));
        request(fn () => $register('request'));
        same([['no undone', 'request at 0'], 0], [$take(), $app['queue']->size()]);
    };
    throws(RangeException::class, fn () => DB::transaction(fn () => [$children(), throw new RangeException()]));
    same([['no plain', 'no released', 'no grandchild'], 0], [$take(), $app['queue']->size()]);
    DB::transaction($children);
    same([['plain at 0', 'released at 0', 'grandchild at 0'], 1], [$take(), $app['queue']->size()]);

    foreach (['commit' => 'late at 0', 'rollBack' => 'no late'] as $end => $expected) {
        $ended = new Deferred();
        DB::beginTransaction();
        $child = spawn(fn () => [$ended->await(), $register('late')]);
        DB::$end();
        $ended->complete();
        $child->await();
        same([$expected], $take());
    }

    $ended = new Deferred();
    $child = DB::transaction(fn () => [DB::beginTransaction(), spawn(fn () => [$ended->await(), $register('undone')]), DB::rollBack()][1]);
    $ended->complete();
    $child->await();
    same(['no undone'], $take());

    // The parent is not inside a savepoint that its child has open.
    DB::transaction(function () use ($register) {
        [$begun, $registered] = [new Deferred(), new Deferred()];
        $child = spawn(fn () => [DB::beginTransaction(), $begun->complete(), $registered->await(), DB::rollBack()]);
        $begun->await();
        $register('parent');
        $registered->complete();
        $child->await();
    });
    same(['parent at 0'], $take());
});
echo "ok\n";
?>
--EXPECT--
ok
