--TEST--
What Laravel sets around a callback stays in its task
--FILE--
<?php

use Illuminate\Database\Eloquent\Model;

use function Async\{await, awaitAll, delay, spawn, suspend, tasks};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

final class Owner extends Model
{
    protected $table = 'app_numbers';

    public function notes()
    {
        return $this->hasMany(Number::class, 'v');
    }

    public function slowNotes()
    {
        delay(0.02);
        return $this->notes();
    }
}

$check = function (Database $db) {
    Number::insert([['v' => 1], ['v' => 2], ['v' => 3]]);
    $owner = Owner::find(1);
    $others = [spawn(fn () => Owner::with('slowNotes')->get()), spawn(fn () => Model::unguarded(fn () => delay(0.03))), spawn(fn () => Model::withoutEvents(fn () => delay(0.03)))];
    $events = Model::getEventDispatcher();
    do {
        same([1, false, $events], [$owner->notes()->count(), Model::isUnguarded(), Model::getEventDispatcher()]);
        suspend();
    } while (count(tasks()) > 1);
    same([1, 1, 1], await($others[0])->map(fn ($owner) => $owner->slowNotes->count())->all());
    $owner->notes()->delete();
    same([2, 3], numbers($db));
};
$db = Database::named('pgsql');
$db->table('app_numbers');
laravelCapsule(['default' => laravelConnection($db, ['pool' => true])])->bootEloquent();
$check($db);
$app = pooledApplication($db);
$check($db);

$folder = scratch();
$app['config']['view'] = ['paths' => [$folder], 'compiled' => $folder];
file_put_contents("$folder/layout.blade.php", '[@yield("body")]');
file_put_contents("$folder/page.blade.php", '@extends("layout") @section("body")@foreach([1, 2] as $i){{ usleep(5000) }}{{ $name }}{{ $loop->index }}@endforeach @endsection');
same(['[a0a1 ]', '[b0b1 ]'], array_map(trim(...), awaitAll(...array_map(fn ($name) => spawn(fn () => view('page', ['name' => $name])->render()), ['a', 'b']))));

foreach (['a', 'b'] as $name) {
    $app->bind($name, fn ($app, $parameters) => [delay(0.01), $app->make(ArrayObject::class, $parameters)[0]][1]);
}
same([1, 2], awaitAll(spawn(fn () => $app->make('a', ['array' => [1]])), spawn(fn () => $app->make('b', ['array' => [2]]))));
echo "ok\n";
?>
--EXPECT--
ok
