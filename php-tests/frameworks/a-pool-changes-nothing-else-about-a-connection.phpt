--TEST--
A database or Redis connection with 'pool' is set up as Laravel's own connector sets it up, key by key
--EXTENSIONS--
redis
--FILE--
<?php

use Illuminate\Support\Facades\{DB, Redis as Clients};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/redis.php';
require __DIR__ . '/../support/laravel.php';

Database::all(function (Database $db) {
    $keys = ['prefix' => 'p_', 'prefix_indexes' => true, 'options' => [PDO::ATTR_CASE => PDO::CASE_UPPER, PDO::ATTR_STRINGIFY_FETCHES => true]] + $db->pick(
        ['charset' => 'latin1', 'timezone' => 'Asia/Tokyo', 'schema' => 'other', 'search_path' => 'one,"t w o"', 'application_name' => 'shop', 'sslmode' => 'disable',
            'isolation_level' => 'serializable', 'synchronous_commit' => 'off'],
        ['charset' => 'latin1', 'collation' => 'utf8mb4_bin', 'timezone' => '+09:00', 'strict' => false, 'modes' => ['ANSI_QUOTES'], 'isolation_level' => 'READ COMMITTED'],
        ['foreign_key_constraints' => true, 'busy_timeout' => 1234, 'synchronous' => 'off'],
    );
    $probe = $db->pick(
        "select name, setting from pg_settings order by 1",
        'select @@character_set_client, @@collation_connection, @@time_zone, @@sql_mode, database(), @@' . ($db->driver === 'mysql' && $db->isMariadb() ? 'tx' : 'transaction') . '_isolation',
        'select * from pragma_foreign_keys, pragma_busy_timeout, pragma_synchronous',
    );
    foreach ($keys as $key => $value) {
        $config = laravelConnection($db, [$key => $value] + ($key === 'collation' ? ['charset' => 'utf8mb4'] : []));
        laravelApplication(['stock' => $config, 'pooled' => $config + ['pool' => true]]);
        $describe = fn ($one) => [
            json_encode(inTask(fn () => $one->select($probe))), $one->getPdo()::class, $one->getPdo()->getAttribute(PDO::ATTR_CASE), $one->table('t')->toSql(),
            array_diff_key($one->getConfig(), ['name' => 1, 'pool' => 1]),
        ];
        same($describe(DB::connection('stock')), $describe(DB::connection('pooled')), $key);
        array_map(DB::purge(...), ['stock', 'pooled']);
    }
});

$app = laravelApplication(['main' => laravelConnection(Database::named('pgsql'), ['pool' => ['max' => 1, 'acquire_timeout' => '0.05', 'idle_timeout' => 5, 'max_lifetime' => 0.2]])]);
$session = fn () => DB::selectOne('select pg_backend_pid() id')->id;
DB::transaction(fn () => throws(Throwable::class, fn () => Async\request($session), '0.05'));
[$first, ] = [$session(), Async\delay(0.25)];
holds($first !== $session(), 'max_lifetime');

$server = ['host' => '127.0.0.1', 'port' => setting('TEST_REDIS_PORT')];
$admin = new Redis();
$admin->connect($server['host'], (int) $server['port']);
$admin->rawCommand('acl', 'setuser', 'bridge', 'reset', 'on', '>words', '~*', '+@all');
$application = function (array $config) use ($server) {
    $app = laravelApplication(['main' => laravelConnection(Database::named('sqlite'))]);
    $app['config']['database.redis'] = ['options' => ['prefix' => 'common:'], 'stock' => $config + $server, 'default' => $config + $server + ['pool' => true]];
    $app->register(Illuminate\Redis\RedisServiceProvider::class);
};
$describe = fn (Redis $client) => [array_map($client->getOption(...), [1, 2, 3, 4, 7]), $client->getDbNum(), $client->getTimeout(), $client->rawCommand('acl', 'whoami'), $client->client('getname')];
$keys = [
    [], ['prefix' => 'own:'], ['options' => ['prefix' => 'inner:']], ['prefix' => 'own:', 'options' => ['prefix' => 'inner:']], ['database' => '2'], ['name' => 'shop'],
    ['context' => ['auth' => ['bridge', 'words']]], ['password' => ['bridge', 'words']], ['username' => 'bridge'], ['timeout' => 3], ['read_timeout' => 7],
    ['serializer' => Redis::SERIALIZER_PHP], ['scan' => Redis::SCAN_RETRY], ['url' => "redis://127.0.0.1:{$server['port']}/5"],
];
foreach ($keys as $config) {
    $application($config);
    same($describe(Clients::connection('stock')->client()), inTask(fn () => $describe(Clients::connection()->client())), json_encode($config));
}
$admin->rawCommand('acl', 'deluser', 'bridge');

// Tasks that each open it get one pool, and a child has the prefix and the database that its parent has chosen.
$application(['database' => 2]);
$outcomes = concurrently(2, function ($task) {
    [Clients::connection()->client()->setOption(Redis::OPT_PREFIX, "t$task:"), Clients::select(6 + $task)];
    return [Clients::connection()->getPool(), inTask(fn () => inTask(fn () => Clients::set('who', "task $task")))];
});
same($outcomes[0], $outcomes[1]);
same(['task 0', 'task 1'], array_map(fn ($task) => [$admin->select(6 + $task), $admin->get("t$task:who")][1], [0, 1]));
same(['common:', 2], [Clients::connection()->client()->getOption(Redis::OPT_PREFIX), Clients::connection()->client()->getDbNum()]);
echo "ok\n";
?>
--EXPECT--
ok
