--TEST--
A model boots once for all tasks, which wait for that, and a boot that is interrupted begins again
--FILE--
<?php

use Illuminate\Database\Eloquent\Model;

use function Async\{await, delay, spawn, suspend, timeout};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

abstract class Scoped extends Model
{
    public static array $boots = [];
    public $timestamps = false;
    protected $table = 'app_numbers';

    protected static function booted()
    {
        self::$boots[] = static::class;
        static::creating(fn ($model) => $model->v += 10);
        inTask(fn () => delay(0.03));
        static::addGlobalScope(fn ($query) => $query->where('v', '>', 5));
    }
}

final class Invoice extends Scoped
{
}

final class Receipt extends Scoped
{
}

final class Voucher extends Scoped
{
}

$db = Database::named('pgsql');
pooledApplication($db);
Number::insert([['v' => 1], ['v' => 7]]);
$early = spawn(fn () => [app('events')->listen('other', fn () => null), delay(slack(0.3)), (new Invoice())->save()]);
same([[7], [7], [7]], concurrently(3, fn () => Invoice::pluck('v')->all()));
await($early);
same([[Invoice::class], [1, 7, 10]], [Scoped::$boots, numbers($db)]);

// The task that has booted it has ended, and its events were muted.
$receipt = inTask(fn () => Model::withoutEvents(fn () => new Receipt()));
[$receipt->v = 1, $receipt->save()];
same([1, 7, 10, 11], numbers($db));

throws(Async\TimeoutException::class, fn () => timeout(0.005, fn () => new Voucher()));
[$voucher = new Voucher(), $voucher->v = 2, $voucher->save()];
same([7, 10, 11, 12], Voucher::orderBy('v')->pluck('v')->all());

// A scope that a task adds later is its own.
$only = fn ($task) => [Invoice::addGlobalScope('one', fn ($query) => $query->where('v', 10 + $task)), suspend(), Invoice::pluck('v')->all()][2];
same([[[10], [11]], 4, 4], [concurrently(2, $only), Invoice::count(), Receipt::count()]);
echo "ok\n";
?>
--EXPECT--
ok
