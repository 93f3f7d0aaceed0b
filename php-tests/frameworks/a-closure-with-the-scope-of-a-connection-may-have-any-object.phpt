--TEST--
A closure with the scope of a connection may have any object
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

$pdo = Database::named('sqlite')->pooled();
$connection = new Illuminate\Database\SQLiteConnection($pdo);

// Text of the object's size surrounds it, so that a read beyond its end finds no number by chance.
$lines = array_map(fn () => str_repeat("\n", 64), range(0, 999));
unset($lines[500]);
$other = new class {
    public int $one = 0;
    public int $two = 0;
    public int $three = 0;
};
holds(Closure::bind(fn () => $connection->pdo->beginTransaction(), $other, Illuminate\Database\Connection::class)());
holds($pdo->commit());
echo "ok\n";
?>
--EXPECT--
ok
