--TEST--
The manual's examples for Laravel run
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

same(2, preg_match_all('/^```php laravel\n(.*?)^```\n\n```text\n(.*?)^```$/ms', file_get_contents(__DIR__ . '/../../docs/laravel.md'), $examples, PREG_SET_ORDER));
laravelApplication(['pgsql' => laravelConnection(Database::named('pgsql'), ['pool' => ['max' => 10, 'keep' => 2, 'statement_cache' => 64]])]);
foreach ($examples as [, $code, $output]) {
    file_put_contents($file = scratch() . '/example.php', $code);
    ob_start();
    require $file;
    same($output, ob_get_clean());
}
same(2, Illuminate\Support\Facades\DB::getPdo()->getPool()->metrics()['peak']);
echo "ok\n";
?>
--EXPECT--
ok
