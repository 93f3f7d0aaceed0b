<?php

// One request to a Laravel route with ten different queries, under FPM. Its parameters are CONTENDER, DRIVER, SOURCE, LOGIN and PASSWORD.

declare(strict_types=1);

use Illuminate\Http\Request;
use Illuminate\Routing\Router;
use Illuminate\Support\Facades\DB;

require __DIR__ . '/../php-tests/support/Database.php';
require __DIR__ . '/../php-tests/support/laravel.php';

$db = new Database((string) getenv('DRIVER'), (string) getenv('SOURCE'), (string) getenv('LOGIN'), (string) getenv('PASSWORD'));
$settings = ['charset' => 'utf8', 'strict' => true] + match (getenv('CONTENDER')) {
    'ours' => ['pool' => ['max' => 10, 'keep' => 2, 'statement_cache' => 64]],
    'persistent' => ['options' => [PDO::ATTR_PERSISTENT => true]],
    default => [],
};
/** @var Router $router */
$router = laravelApplication(['main' => laravelConnection($db, $settings)], isset($settings['pool']))->make(Router::class);
$lookUp = fn (int $number): int => DB::table('bench')->where('id', mt_rand(1, 10_000))->limit($number)->get()->count();
$router->get('/', fn (): string => (string) array_sum(array_map($lookUp, range(1, 10))));
echo (string) $router->dispatch(Request::create('/'))->getContent();
