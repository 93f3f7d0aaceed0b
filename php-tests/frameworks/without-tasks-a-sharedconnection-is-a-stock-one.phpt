--TEST--
In a script with no task, a SharedConnection gives what a stock connection gives
--FILE--
<?php

use Doctrine\DBAL\{Connection, DriverManager, TransactionIsolationLevel};
use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Symfony\Component\Lock\{Key, Store\DoctrineDbalPostgreSqlStore};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/doctrine.inc';
require 'Symfony/Component/Lock/autoload.php';

Database::servers(function (Database $db) {
    $insert = fn (Connection $c) => $c->insert('fw_stock', ['v' => 1]);
    // As Doctrine Migrations does it.
    $migrate = fn (string $sql) => fn (Connection $c) => [$c->beginTransaction(), $c->executeStatement($sql), $c->getNativeConnection()->inTransaction() && $c->commit()][1];
    $level = fn (Connection $c) => $c->fetchOne($db->pick('show transaction_isolation', $db->isMariadb() ? 'select @@tx_isolation' : 'select @@transaction_isolation'));
    $locks = fn () => $db->column("select count(*) from pg_locks where locktype = 'advisory'");
    $key = fn (Connection $c, string $method, Key $key) => [(new DoctrineDbalPostgreSqlStore($c))->$method($key), $locks()];
    $scripts = [
        'migrations' => [$migrate('alter table fw_stock add a int'), $migrate('alter table fw_stock add b int'), $migrate('insert into fw_stock (v) values (1)'), $migrate('alter table fw_stock drop a'), $insert],
        'auto-commit, before connecting' => [fn ($c) => $c->setAutoCommit(false), $insert, fn ($c) => $c->commit(), $insert, fn ($c) => $c->rollBack(), $insert, fn ($c) => $c->setAutoCommit(true), $insert],
        'auto-commit, afterwards' => [$insert, fn ($c) => $c->setAutoCommit(false), $insert, fn ($c) => $c->beginTransaction(), $insert, fn ($c) => $c->commit(), $insert, fn ($c) => $c->close(), $insert, fn ($c) => $c->commit()],
        'isolation' => [fn ($c) => $c->setTransactionIsolation(TransactionIsolationLevel::SERIALIZABLE), $level, fn ($c) => $c->transactional($level), fn ($c) => $c->getTransactionIsolation(), fn ($c) => $c->close(), $level],
        'locks' => $db->driver !== 'pgsql' ? [] : [
            fn ($c) => $key($c, 'save', $GLOBALS['held'] = new Key('a')), $insert, fn ($c) => $c->transactional($insert), fn ($c) => $key($c, 'exists', $GLOBALS['held']),
            fn ($c) => $key($c, 'saveRead', $GLOBALS['held']), fn ($c) => $key($c, 'delete', $GLOBALS['held']),
        ],
    ];
    $trace = function (Connection $c, array $steps) use ($db) {
        $db->table('fw_stock');
        $trace = array_map(fn ($step) => [$step($c), $c->getTransactionNestingLevel(), $c->isAutoCommit(), $db->column('select count(*) from fw_stock')], $steps);
        $c->close();
        return $trace;
    };
    $stock = fn (array $settings = []) => DriverManager::getConnection(doctrineParameters($db, $settings));
    foreach ($scripts as $name => $steps) {
        same($trace($stock(), $steps), $trace(sharedConnection($db), $steps), $name);
    }

    [$replica, $proxied] = $db->proxied();
    $servers = ['primary' => doctrineParameters($db), 'replica' => [doctrineParameters($proxied)]];
    $read = fn (Connection $c) => [$c->fetchOne('select 1'), $replica->tripsOf(fn () => $c->fetchOne('select 1')) > 0, $c->isConnectedToPrimary()];
    $steps = [$read, $insert, $read, fn ($c) => $c->ensureConnectedToReplica(), $read, fn ($c) => $c->transactional($read), $read, fn ($c) => $c->close(), $read];
    foreach ([false, true] as $keepReplica) {
        $settings = $servers + compact('keepReplica');
        same($trace($stock($settings + ['wrapperClass' => PrimaryReadReplicaConnection::class]), $steps), $trace(sharedConnection($db, $settings), $steps), 'replicas');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
