--TEST--
Reset clears the session
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('resets');
    $pool = $db->pool(1);
    $pool->with(function (PDO $pdo) use ($db) {
        $pdo->exec('create temporary table scratch (v int)');
        $pdo->exec($db->pick("set my.v = 'x'; listen news; prepare p as select 1; select pg_advisory_lock(42)", "set @v = 1; do get_lock('l42', 0)", 'pragma cache_size = 77'));
        $pdo->exec('begin');
        $pdo->exec('insert into resets (v) values (1)');
        $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_SILENT);
        $pdo->setAttribute(PDO::ATTR_DEFAULT_FETCH_MODE, PDO::FETCH_OBJ);
        $pdo->setAttribute(PDO::ATTR_STRINGIFY_FETCHES, true);
        $pdo->query('nonsense');
    });
    $pool->with(function (PDO $pdo) use ($db) {
        same([false, ['00000', null, null]], [$pdo->inTransaction(), $pdo->errorInfo()]);
        same([['n' => 0, 0]], $pdo->query('select count(*) as n from resets')->fetchAll());
        throws(PDOException::class, fn () => $pdo->query('select * from scratch'));
        $left = $db->pick(
            "select length(current_setting('my.v')) + (select count(*) from pg_listening_channels()) + (select count(*) from pg_prepared_statements where name = 'p')"
                . " + (select count(*) from pg_locks where locktype = 'advisory' and objid = 42)",
            "select (@v is not null) + (is_used_lock('l42') is not null)",
            'select cache_size - 77 from pragma_cache_size'
        );
        same(0, scalar($pdo, $left));
    });
    same('1 0 0 1 0', stats($pool));
});
echo "ok\n";
?>
--EXPECT--
ok
