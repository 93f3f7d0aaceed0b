--TEST--
The statement cache is used under Doctrine and Laravel
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';
require __DIR__ . '/doctrine.inc';

function hitsOfFiveQueries(PDO $pdo, Closure $query)
{
    $hits = fn () => $pdo->getPool()->metrics()['statementCache']['hits'];
    $before = $hits();
    same(range(1, 5), array_map(fn (int $id) => $query('select v from fw_cached where id = ?', [$id]), range(1, 5)));
    return $hits() - $before;
}

Database::all(function (Database $db) {
    $db->table('fw_cached');
    $db->admin()->exec('insert into fw_cached (v) values (1), (2), (3), (4), (5)');
    $laravel = laravelApplication(['main' => laravelConnection($db, ['pool' => ['statement_cache' => 8]])])['db']->connection();
    same(4, hitsOfFiveQueries($laravel->getPdo(), fn (...$query) => $laravel->selectOne(...$query)->v));

    $underDoctrine = function (array $options) use ($db) {
        $connection = sharedConnection($db, ['driverOptions' => $options + ['pool' => ['statement_cache' => 8]]]);
        return hitsOfFiveQueries($connection->getNativeConnection(), $connection->fetchOne(...));
    };
    // DBAL leaves MySQL's emulated prepares on.
    same([$db->pick(4, 0, 4), 4], [$underDoctrine([]), $underDoctrine([PDO::ATTR_EMULATE_PREPARES => false])]);
    if ($db->driver === 'pgsql') {
        same(0, $underDoctrine([constant(class_exists('Pdo\Pgsql') ? 'Pdo\Pgsql::ATTR_DISABLE_PREPARES' : 'PDO::PGSQL_ATTR_DISABLE_PREPARES') => true]));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
