<?php

require __DIR__ . '/../support/libraries.php';

/** A framework's own connection object over a pooled PDO. */
function stockConnection(string $framework, Database $db, PDO $pdo)
{
    if ($framework === 'Laravel') {
        return new ('Illuminate\Database\\' . $db->pick('Postgres', 'MySql', 'SQLite') . 'Connection')($pdo);
    }
    $driver = new ('Doctrine\DBAL\Driver\PDO\\' . $db->pick('PgSQL', 'MySQL', 'SQLite') . '\Driver')();
    $doctrine = new Doctrine\DBAL\Connection([], new class ($driver, $pdo) extends Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware {
        public function __construct(Doctrine\DBAL\Driver $driver, private PDO $pdo)
        {
            parent::__construct($driver);
        }

        public function connect(array $params): Doctrine\DBAL\Driver\Connection
        {
            return new Doctrine\DBAL\Driver\PDO\Connection($this->pdo);
        }
    });
    // DBAL 4 always nests with savepoints.
    $doctrine->setNestTransactionsWithSavepoints($framework === 'Doctrine with savepoints' || !method_exists($doctrine, 'getEventManager'));
    return $doctrine;
}

/** Such an object as a function that stores a number in a transaction, pausing inside it. */
function stockWriter(string $framework, Database $db, PDO $pdo)
{
    $connection = stockConnection($framework, $db, $pdo);
    return $framework === 'Laravel'
        ? fn (int $number, Closure $pause) => $connection->transaction(fn () => [$connection->table('fw_stock')->insert(['v' => $number]), $pause()])
        : fn (int $number, Closure $pause) => $connection->transactional(fn () => [$connection->insert('fw_stock', ['v' => $number]), $pause()]);
}

function withEachStockFramework(Closure $test)
{
    Database::all(function (Database $db) use ($test) {
        foreach (['Laravel', 'Doctrine', 'Doctrine with savepoints'] as $framework) {
            $db->table('fw_stock');
            $test($framework, $db);
        }
    });
    same([], preg_grep('/^Async.Bridge/', get_declared_classes()), 'no bridge is loaded');
}
