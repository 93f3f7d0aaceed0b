--TEST--
DB::purge() and disconnect() end the sessions, also kept ones and those that a child has opened
--FILE--
<?php

use Illuminate\Support\Facades\DB;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

Database::servers(function (Database $db) {
    $use = fn () => DB::connection('tenant')->selectOne($db->pick('select pg_backend_pid() id, pg_sleep(0.01)', 'select connection_id() id, sleep(0.01)'))->id;
    $isOpen = fn ($id) => $db->column($db->pick("select 1 from pg_stat_activity where pid = $id", "select 1 from information_schema.processlist where id = $id")) !== [];
    $uses = [fn () => [$use()], fn () => concurrently(3, $use), fn () => [DB::connection('tenant'), concurrently(3, $use)][1]];
    foreach ([[], ['keep' => 2]] as $pool) {
        foreach (['purge', 'disconnect'] as $end) {
            foreach ($uses as $run) {
                laravelApplication(['main' => laravelConnection($db), 'tenant' => laravelConnection($db, ['pool' => $pool + ['max' => 3]])]);
                $ids = $run();
                same($ids, array_filter($ids, $isOpen));
                DB::$end('tenant');
                eventually(fn () => array_filter($ids, $isOpen) === []);
                holds(!in_array($use(), $ids, true));
                DB::purge('tenant');
            }
        }
    }

    $class = $db->pick(Illuminate\Database\PostgresConnection::class, Illuminate\Database\MySqlConnection::class);
    Illuminate\Database\Connection::resolverFor($db->driver, fn (...$arguments) => new $class(...$arguments));
    [DB::connection('tenant')->beginTransaction(), $id = $use(), DB::purge('tenant')];
    eventually(fn () => !$isOpen($id));
    same(false, DB::connection('tenant')->getPdo()->inTransaction(), "with a package's class");
});
echo "ok\n";
?>
--EXPECT--
ok
