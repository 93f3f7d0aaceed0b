--TEST--
A primary that turns read only loses its connections
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $shared) {
    $db = Database::named($shared->driver, privateServer($shared->driver)[1]);
    $db->table('writes');
    if ($db->driver === 'mysql') {
        // An administrator may write in spite of read_only.
        $db->admin()->exec("create user writer identified by 'secret'");
        $db->admin()->exec('grant select, insert on app.* to writer');
    }
    $writer = new Database($db->driver, $db->dsn, $db->pick($db->user, 'writer'), $db->password);
    $setReadOnly = function (string $state) use ($db) {
        array_map($db->admin()->exec(...), $db->pick(["alter system set default_transaction_read_only = $state", 'select pg_reload_conf()'], ["set global read_only = $state"]));
        eventually(fn () => $db->driver === 'mysql' || $db->column('show transaction_read_only') === [$state]);
        delay(0.05);
    };
    $insert = fn (PDO $pdo) => $pdo->exec('insert into writes (v) values (1)');
    $writes = [
        'exec' => $insert,
        'statement' => fn (PDO $pdo) => $pdo->prepare('insert into writes (v) values (?)')->execute([1]),
        'transaction' => fn (PDO $pdo) => $pdo->beginTransaction() && $insert($pdo),
    ];
    foreach ($writes as $name => $write) {
        [$explicit, $pdo] = [$writer->pool(3), $writer->pooled(3)];
        foreach ([[$explicit, $explicit->with(...)], [$pdo->getPool(), fn ($body) => await(spawn($body, $pdo))]] as $kind => [$pool, $use]) {
            array_map($pool->release(...), [$pool->acquire(), $pool->acquire(), $pool->acquire()]);
            $setReadOnly('on');
            throws(PDOException::class, fn () => $use($write), $db->pick('25006', '1290'));
            same([0, ['retired' => 3]], [count($pool), array_filter($pool->metrics()['discards'])], "$name on pool $kind");
            $setReadOnly('off');
            same(1, $use($insert));
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
