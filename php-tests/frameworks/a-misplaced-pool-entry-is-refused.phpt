--TEST--
A pool entry inside a Laravel connection's options is refused
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

$misplaced = ['pool' => false, 'options' => ['pool' => ['max' => 2]]] + laravelConnection(Database::named('sqlite'));
throws(InvalidArgumentException::class, laravelCapsule(['default' => $misplaced])->getConnection(...), "beside 'options'");
echo "ok\n";
?>
--EXPECT--
ok
