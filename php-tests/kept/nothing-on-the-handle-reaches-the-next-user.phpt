--TEST--
Nothing on the handle reaches the next user
--FILE--
<?php

require __DIR__ . '/../support/init.php';

class OwnStatement extends PDOStatement
{
}

Database::servers(function (Database $db) {
    $db->table('kept_rows');
    $changes = [
        PDO::ATTR_CASE => PDO::CASE_UPPER,
        PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT,
        PDO::ATTR_ORACLE_NULLS => PDO::NULL_TO_STRING,
        PDO::ATTR_DEFAULT_FETCH_MODE => PDO::FETCH_OBJ,
        PDO::ATTR_STRINGIFY_FETCHES => true,
        PDO::ATTR_STATEMENT_CLASS => [OwnStatement::class],
        PDO::ATTR_EMULATE_PREPARES => $db->pick(true, false),
    ];
    $view = function (PDO $pdo) use ($changes) {
        $before = [$pdo->errorCode() ?? '00000', array_slice($pdo->errorInfo(), 1), $pdo->inTransaction()];
        $statement = $pdo->query('select 1 as a, null as b');
        try {
            $id = $pdo->lastInsertId();
        } catch (PDOException $error) {
            $id = $error->getCode();
        }
        unset($changes[PDO::ATTR_STRINGIFY_FETCHES]);
        return json_encode([$before, $statement::class, $statement->fetchAll(), $id, array_map($pdo->getAttribute(...), array_keys($changes))]);
    };
    $ways = [
        fn (array $options, Closure $body) => $body($db->plain($options + [PDO::ATTR_POOL_ENABLED => true])),
        fn (array $options, Closure $body) => $db->pool(2, $options)->with($body),
    ];
    foreach ($ways as $request) {
        $keep = [PDO::ATTR_POOL_KEEP => 2];
        $session = $request($keep, function (PDO $pdo) use ($db, $changes) {
            $session = $db->sessionOf($pdo);
            array_map($pdo->setAttribute(...), array_keys($changes), $changes);
            same(OwnStatement::class, $pdo->query('select 1')::class);
            $pdo->exec('insert into kept_rows (v) values (1)');
            same(false, $pdo->exec('select nonsense'));
            return $session;
        });
        same([$request([], $view), $session], $request($keep, fn (PDO $pdo) => [$view($pdo), $db->sessionOf($pdo)]));
        $core = array_diff_key($changes, [PDO::ATTR_EMULATE_PREPARES => 0]);
        same($request($core, $view), $request($keep + $core, $view));
        same($request([], $view), $request($keep, $view));
    }
});
Database::each('pgsql', function (Database $db) {
    $db->kept()->exec('listen kept_channel; notify kept_channel');
    same(false, driverCall($db->kept(), 'pgsqlGetNotify'));
});
Database::each('mysql', function (Database $db) {
    $db->kept(cache: 0)->query('select 1; select 2');
    same(3, scalar($db->kept(), 'select 3'));
    // These are two names of one switch.
    $db->pool(1, [PDO::ATTR_POOL_KEEP => 1])->with(fn (PDO $pdo) => array_map($pdo->setAttribute(...), [PDO::ATTR_EMULATE_PREPARES, PDO::MYSQL_ATTR_DIRECT_QUERY], [0, 0]));
    same(true, (bool) $db->pool(1, [PDO::ATTR_POOL_KEEP => 1])->acquire()->getAttribute(PDO::ATTR_EMULATE_PREPARES));
    same(1, count(logged(fn () => $db->kept(2, [PDO::ATTR_EMULATE_PREPARES => false])->setAttribute(PDO::ATTR_AUTOCOMMIT, false))));
    same(1, scalar($db->kept(2, [PDO::ATTR_EMULATE_PREPARES => false]), 'select @@autocommit'));
});
echo "ok\n";
?>
--EXPECT--
ok
