<?php

// A Laravel application in the Composer project that the argument names. Laravel must discover the bridge's provider by itself.

use Illuminate\Support\Facades\DB;

require __DIR__ . '/../support/init.php';
set_include_path('/usr/share/php');
require 'Illuminate/autoload.php';
require "$argv[1]/vendor/autoload.php";

$db = Database::named('pgsql');
parse_str(strtr(substr($db->dsn, strlen('pgsql:')), ';', '&'), $dsn);
$connection = ['driver' => 'pgsql', 'database' => $dsn['dbname'], 'username' => $db->user, 'password' => $db->password, 'pool' => ['max' => 3]] + $dsn;
$configuration = [
    'app' => ['providers' => [Illuminate\Database\DatabaseServiceProvider::class]],
    'database' => ['default' => 'main', 'connections' => ['main' => $connection]],
];
array_map(fn ($folder) => mkdir("$argv[1]/$folder", recursive: true), ['config', 'bootstrap/cache']);
foreach ($configuration as $name => $values) {
    file_put_contents("$argv[1]/config/$name.php", '<?php return ' . var_export($values, true) . ';');
}
$steps = ['LoadConfiguration', 'RegisterFacades', 'RegisterProviders', 'BootProviders'];
(new Illuminate\Foundation\Application($argv[1]))->bootstrapWith(array_map(fn ($step) => "Illuminate\\Foundation\\Bootstrap\\$step", $steps));

$session = fn () => DB::selectOne('select pg_backend_pid() as id, pg_sleep(?)', [slack(0.3)])->id;
echo count(array_unique(Async\awaitAll(Async\spawn($session), Async\spawn($session), Async\spawn($session))));
