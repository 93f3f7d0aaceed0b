<?php

// Prints the seconds that a Laravel worker takes for jobs of 50 ms each: CONTENDER DRIVER JOBS.

declare(strict_types=1);

use Illuminate\Support\Facades\Queue;

require __DIR__ . '/../php-tests/support/init.php';
require __DIR__ . '/../php-tests/support/laravel-jobs.php';

[$isOurs, $db, $numbers] = [$argv[1] === 'ours', Database::named($argv[2]), range(1, (int) $argv[3])];
$db->table('app_numbers');
$app = laravelApplication(['main' => laravelConnection($db, $isOurs ? ['pool' => ['max' => 10, 'statement_cache' => 64]] : [])], $isOurs);
laravelTables($app);
Queue::bulk(array_map(fn (int $number): StoreNumber => new StoreNumber($number, 0.05), $numbers));
$start = microtime(true);
laravelWorker($app, $isOurs ? 10 : null);
echo microtime(true) - $start;
same($numbers, numbers($db), 'each job has run once');
