--TEST--
A shared stock connection object stores exactly what has returned, also on a plain PDO and when tasks connect it
--INI--
async_pool.log_mistakes=0
--FILE--
<?php

use function Async\delay;
use function Async\mapSettled;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/libraries.php';

/** An object that connects at its first use, as a function that stores a number in a transaction and then calls back. */
function lazyWriter(string $framework, Database $db, Closure $connect)
{
    if ($framework === 'Laravel') {
        $laravel = new ('Illuminate\Database\\' . $db->pick('Postgres', 'MySql', 'SQLite') . 'Connection')($connect);
        return fn (int $number, Closure $then) => $laravel->transaction(fn () => [$laravel->table('fw_stock')->insert(['v' => $number]), $then()]);
    }
    $driver = new ('Doctrine\DBAL\Driver\PDO\\' . $db->pick('PgSQL', 'MySQL', 'SQLite') . '\Driver')();
    $doctrine = new Doctrine\DBAL\Connection([], new class ($driver, $connect) extends Doctrine\DBAL\Driver\Middleware\AbstractDriverMiddleware {
        public function __construct(Doctrine\DBAL\Driver $driver, private Closure $connect)
        {
            parent::__construct($driver);
        }

        public function connect(array $params): Doctrine\DBAL\Driver\Connection
        {
            return new Doctrine\DBAL\Driver\PDO\Connection(($this->connect)());
        }
    });
    return fn (int $number, Closure $then) => $doctrine->transactional(fn () => [$doctrine->insert('fw_stock', ['v' => $number]), $then()]);
}

Database::servers(function (Database $db) {
    $db->table('fw_stock');
    foreach (['Laravel', 'Doctrine'] as $framework) {
        foreach (['plain' => [], 'pooled' => [PDO::ATTR_POOL_ENABLED => true]] as $kind => $options) {
            foreach (['together', 'one after another', 'connected'] as $start) {
                $db->admin()->exec('delete from fw_stock');
                $connects = 0;
                $write = lazyWriter($framework, $db, function () use ($db, $options, &$connects) {
                    [$pdo, $lag] = [new PDO($db->dsn, $db->user, $db->password, $options), 0.01 * $connects++];
                    $pdo->query($db->sleep(0.01 + $lag))->fetchAll();
                    return $pdo;
                });
                $start === 'connected' && $write(0, fn () => null);
                $outcomes = mapSettled(range(1, 6), function (int $number) use ($write, $start) {
                    $start === 'together' || delay(0.012 * $number);
                    $write($number, fn () => [delay(0.04), $number % 3 === 2 && throw new DomainException()]);
                    return $number;
                }, 6);
                $returned = array_values(array_filter(array_column($outcomes, 'value')));
                same($returned, $db->column('select v from fw_stock where v > 0 order by v'), "$framework, $kind, $start");
                unset($write, $outcomes);
                gc_collect_cycles();
            }
        }
    }

    // Tasks that only read may all connect it.
    $laravel = new Illuminate\Database\Connection(fn () => new PDO($db->dsn, $db->user, $db->password));
    same(array_fill(0, 4, 7), array_values(concurrently(4, fn () => (int) $laravel->selectOne('select 7 as n')->n)));
});
echo "ok\n";
?>
--EXPECT--
ok
