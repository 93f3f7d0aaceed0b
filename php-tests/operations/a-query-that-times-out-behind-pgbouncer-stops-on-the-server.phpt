--TEST--
A query that times out behind pgbouncer stops on the server
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

[$folder, $settings] = privateServer('pgsql');
$direct = Database::named('pgsql', $settings);
$port = privateServer('pgbouncer', $folder)[1]['TEST_PGBOUNCER_PORT'];
foreach (['session', 'transaction'] as $mode) {
    $db = new Database('pgsql', "pgsql:host=127.0.0.1;port=$port;dbname=$mode;sslmode=disable", $direct->user, $direct->password);
    [$explicit, $pdo] = [$db->pool(1, [PDO::ATTR_EMULATE_PREPARES => true]), $db->pooled(1, [PDO::ATTR_EMULATE_PREPARES => true])];
    foreach ([$explicit->with(...), fn ($body) => $body($pdo)] as $use) {
        same(1, $use(fn ($pdo) => scalar($pdo, 'select 1')));
        throws(TimeoutException::class, fn () => timeout(slack(0.2), fn () => $use(fn ($pdo) => $pdo->query($db->sleep(30)))));
        eventually(fn () => $direct->running($db->sleep(30)) === 0);
        same(2, $use(fn ($pdo) => scalar($pdo, 'select 2')));
    }
}
echo "ok\n";
?>
--EXPECT--
ok
