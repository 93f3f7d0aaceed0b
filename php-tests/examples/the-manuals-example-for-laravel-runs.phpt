--TEST--
The manual's example for Laravel runs
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

same(1, preg_match('/^```php laravel\n(.*?)^```\n\n```text\n(.*?)^```$/ms', file_get_contents(__DIR__ . '/../../docs/laravel.md'), $example));
laravelApplication(['pgsql' => laravelConnection(Database::named('pgsql'), ['pool' => ['max' => 10, 'keep' => 2, 'statement_cache' => 64]])]);
file_put_contents($file = scratch() . '/example.php', $example[1]);
ob_start();
require $file;
same($example[2], ob_get_clean());
same(2, Illuminate\Support\Facades\DB::getPdo()->getPool()->metrics()['peak']);
echo "ok\n";
?>
--EXPECT--
ok
