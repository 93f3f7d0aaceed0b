--TEST--
A kill reaches only its own session behind a balancer
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

use Async\TimeoutException;

use function Async\await;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/clients.php';

$servers = array_map(fn () => Database::named('mysql', privateServer('mysql')[1]), [1, 2]);
$balanced = $servers[0]->onPort((new Proxy(array_map(fn ($server) => $server->port(), $servers)))->port);
array_map(fn ($server) => $server->table('balanced'), $servers);

eachClient($balanced, function (Closure $connect) use ($servers) {
    foreach (['select sleep(20)', 'insert into balanced (v) values (1)'] as $sql) {
        // The other server has a session with the victim's number, in the middle of a query.
        do {
            [$run] = $client = $connect();
            [$number, $port] = explode(' ', $run("select concat(connection_id(), ' ', @@port)"));
            [$own, $other] = $servers[0]->port() === (int) $port ? $servers : array_reverse($servers);
            while (($found = $other->sessionOf($bystander = $other->plain())) < $number) {
                continue;
            }
            for ($left = $found - $number; $left > 0; $left--) {
                $own->plain();
            }
        } while ($found > $number);
        $bystander->query("select get_lock('held', 0)");
        $other->admin()->query("select get_lock('awaited', 0)");
        $waiting = spawn(scalar(...), $bystander, "select get_lock('awaited', 60)");

        $own->admin()->exec('lock tables balanced write');
        throws(TimeoutException::class, fn () => timeout(slack(0.1), fn () => $run($sql)));
        eventually(fn () => $own->running($sql) === 0);
        $own->admin()->exec('unlock tables');
        $other->admin()->query("select release_lock('awaited')");
        same([1, []], [await($waiting), $own->column('select v from balanced')]);
        $bystander->query('select release_all_locks()');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
