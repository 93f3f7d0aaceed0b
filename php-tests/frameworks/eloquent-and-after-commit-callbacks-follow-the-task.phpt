--TEST--
Eloquent and after commit callbacks follow the task
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

final class Row extends Illuminate\Database\Eloquent\Model
{
    public $timestamps = false;
    protected $table = 'fw_eloquent';
    protected $guarded = [];
}

Database::all(function (Database $db) {
    $app = new Framework(false, $db, 'fw_eloquent');
    $app->capsule->bootEloquent();
    $called = new ArrayObject();
    concurrently(4, function (int $n) use ($app, $called) {
        $connection = $app->connection;
        $connection->beginTransaction();
        $connection->afterCommit(fn () => $called[$n] = true);
        same($n, Row::find(Row::create(['v' => $n])->id)->v);
        delay(0.01);
        $n % 2 ? $connection->rollBack() : $connection->commit();
    });
    $called->ksort();
    same([[0, 2], [0, 2]], [$app->committed(), array_keys((array) $called)]);
});
echo "ok\n";
?>
--EXPECT--
ok
