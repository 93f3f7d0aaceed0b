--TEST--
What a Doctrine middleware sets on connecting reaches every task, and does not undo what a parent has set since
--FILE--
<?php

use Async\Bridge\Doctrine\SharedConnection;
use Doctrine\DBAL\{Configuration, Driver, DriverManager};
use Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/doctrine.inc';

function onConnect(Closure $connect)
{
    return new class ($connect) implements Driver\Middleware {
        public function __construct(private Closure $connect)
        {
        }

        public function wrap(Driver $driver): Driver
        {
            return new class ($driver, $this->connect) extends AbstractDriverMiddleware {
                public function __construct(private Driver $inner, private Closure $connect)
                {
                    parent::__construct($inner);
                }

                public function connect(array $params): Driver\Connection
                {
                    return ($this->connect)($this->inner, $params);
                }
            };
        }
    };
}

function connectionWith(Database $db, Driver\Middleware ...$middlewares)
{
    $settings = ['wrapperClass' => SharedConnection::class, 'driverOptions' => ['pool' => ['max' => 2]]];
    return DriverManager::getConnection(doctrineParameters($db, $settings), (new Configuration())->setMiddlewares($middlewares));
}

Database::all(function (Database $db) {
    $set = $db->pick('set extra_float_digits = ', 'set lock_wait_timeout = ', 'pragma cache_size = ');
    $connection = connectionWith($db, onConnect(function (Driver $driver, array $params) use ($set) {
        $params['driverOptions'][PDO::ATTR_POOL_INIT] = fn () => null;
        $opened = $driver->connect($params);
        $opened->exec("{$set}2");
        return $opened;
    }));
    $read = fn () => (int) $connection->fetchOne($db->pick('show extra_float_digits', 'select @@lock_wait_timeout', 'select * from pragma_cache_size'));
    same([2, [2, 2, 2, 2, 2], 2], [inTask($read), concurrently(5, fn () => $connection->transactional($read)), $read()]);
    $connection->executeStatement("{$set}3");
    same([3, 3, 2, 3], [inTask($read), $connection->transactional(fn () => inTask($read)), inTask(fn () => [$connection->close(), $read()][1]), $read()]);
    same([3, 2], [Async\request($read), Async\await(Async\Internal\spawnOrphan($read))]);
    $connection->close();
    $pdos = concurrently(2, $connection->getNativeConnection(...));
    same([2, true], [$read(), $pdos[0] === $pdos[1]]);
});

$db = Database::named('sqlite');
$connection = connectionWith($db, new Driver\AbstractSQLiteDriver\Middleware\EnableForeignKeys(), onConnect(function (Driver $driver, array $params) {
    $opened = $driver->connect($params);
    @$opened->getNativeConnection()->sqliteCreateFunction('twice', fn ($value) => 2 * $value);
    return $opened;
}));
$read = fn () => $connection->transactional(fn () => [Async\delay(0.01), $connection->fetchOne('select twice(foreign_keys) from pragma_foreign_keys')][1]);
same([2, 2, 2, 2], concurrently(4, $read));

// A middleware chooses the tenant's database.
[$other, $path] = [Database::named('sqlite'), new ArrayObject()];
$other->table('only_in_other');
$connection = connectionWith($db, onConnect(fn (Driver $driver, array $params) => $driver->connect(['path' => $path[0]] + $params)));
$tables = fn (Database $db) => [$path[0] = doctrineParameters($db)['path'], $connection->fetchFirstColumn('select name from sqlite_master')][1];
same([[], ['only_in_other']], [inTask($tables, $db), inTask($tables, $other)]);

// DBAL 4 has no listeners.
if (class_exists(Doctrine\DBAL\Event\Listeners\SQLSessionInit::class)) {
    $connection = connectionWith(Database::named('pgsql'));
    $connection->getEventManager()->addEventSubscriber(new Doctrine\DBAL\Event\Listeners\SQLSessionInit('set extra_float_digits = 2'));
    $read = fn () => (int) $connection->fetchOne('show extra_float_digits');
    same([[2, 2], 2], [concurrently(2, $read), $read()]);
    $connection->executeStatement('set extra_float_digits = 3');
    same([3, 3], [inTask($read), $read()]);
}

$own = onConnect(fn () => null)->wrap(new Driver\PDO\SQLite\Driver());
throws(InvalidArgumentException::class, fn () => new SharedConnection(doctrineParameters($db), $own), 'a driver of your own');
echo "ok\n";
?>
--EXPECT--
ok
