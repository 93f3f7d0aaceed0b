--TEST--
A capsule pools what has 'pool' without an application, and gives each task its own transaction
--FILE--
<?php

use Async\Bridge\Laravel\Capsule;
use Illuminate\Database\Capsule\Manager as StockCapsule;

use function Async\{awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

Database::all(function (Database $db) {
    $db->table('app_numbers');
    $capsule = laravelCapsule(['default' => laravelConnection($db, ['pool' => ['max' => 3]]), 'plain' => laravelConnection($db)]);
    $capsule->setEventDispatcher(new Illuminate\Events\Dispatcher());
    $capsule->setAsGlobal();
    $capsule->bootEloquent();
    same([3, false], [Capsule::getPdo()->getAttribute(PDO::ATTR_POOL_MAX), Capsule::connection('plain')->getPdo()->getAttribute(PDO::ATTR_POOL_ENABLED)]);

    [$created, $committed] = [new ArrayObject(), new ArrayObject()];
    Number::created(fn (Number $row) => $created->append($row->v));
    concurrently(6, function (int $number) use ($committed) {
        // Code that names Laravel's own class reaches the same connection.
        $work = fn () => StockCapsule::transaction(function () use ($number, $committed) {
            Number::create(['v' => $number]);
            Capsule::table('app_numbers')->insert(['v' => 10 + $number]);
            Capsule::afterCommit(fn () => $committed->append($number));
            delay(0.01);
            same(1, Capsule::transactionLevel());
            $number % 2 && throw new DomainException();
        });
        $number % 2 ? throws(DomainException::class, $work) : $work();
    });
    $committed->asort();
    same([[0, 2, 4, 10, 12, 14], [0, 2, 4], 6], [numbers($db), array_values((array) $committed), count($created)]);
    same(0, Capsule::getPdo()->getPool()->activeCount());

    $name = fn () => Capsule::connection()->getName();
    $usingPlain = fn () => $capsule->getDatabaseManager()->usingConnection('plain', fn () => [delay(0.01), $name()][1]);
    same(['plain', 'default'], awaitAll(spawn($usingPlain), spawn($name)));
});
echo "ok\n";
?>
--EXPECT--
ok
