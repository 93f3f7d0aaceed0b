--TEST--
Laravel's provider gives each task a transaction that covers Eloquent, the queue, the cache and the session
--FILE--
<?php

use Illuminate\Session\DatabaseSessionHandler;
use Illuminate\Support\Facades\DB;

use function Async\{awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

Database::all(function (Database $db) {
    $app = pooledApplication($db);
    [$heard, $committed] = [0, []];
    DB::listen(function ($query) use (&$heard) {
        $heard += str_contains($query->sql, 'app_numbers');
    });
    $work = function (int $number) use ($app, &$committed) {
        same(0, DB::transactionLevel());
        try {
            DB::transaction(function () use ($app, $number, &$committed) {
                $row = Number::create(['v' => $number]);
                DB::afterCommit(function () use ($number, &$committed) {
                    $committed[] = $number;
                });
                $app['queue']->push(new StoreNumber($number, afterCommit: true));
                $app['cache']->put("key $number", $number, 60);
                (new DatabaseSessionHandler(DB::connection(), 'app_sessions', 10))->write("session $number", 'data');
                delay(0.01);
                same([1, $number], [DB::transactionLevel(), Number::find($row->id)->v]);
                $number % 2 === 0 || throw new DomainException();
            });
        } catch (DomainException) {
        }
    };
    awaitAll(...array_map(fn ($number) => spawn($work, $number), range(1, 6)));
    sort($committed);
    same([[2, 4, 6], [2, 4, 6], 12, 3], [numbers($db), $committed, $heard, $app['queue']->size()]);
    same([null, 2, null, 4], array_map(fn ($number) => $app['cache']->get("key $number"), range(1, 4)));
    same(['session 2', 'session 4', 'session 6'], $db->column('select id from app_sessions order by id'));
    same(0, DB::getPdo()->getPool()->activeCount());
});
echo "ok\n";
?>
--EXPECT--
ok
