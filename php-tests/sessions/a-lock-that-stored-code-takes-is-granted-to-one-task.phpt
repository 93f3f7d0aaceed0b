--TEST--
A lock that stored code takes is granted to one task
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    $lock = $db->pick('pg_try_advisory_lock(7341)', "get_lock('claimed job', 0)");
    schema($db, 'claims', ...[
        'create table claims.open_jobs (v int)',
        'insert into claims.open_jobs values (1)',
        'create function claims.claim_job() returns ' . $db->pick("boolean language sql as 'select $lock'", "int no sql return $lock"),
        "create view claims.claimed_jobs as select v from claims.open_jobs where $lock",
        'create view claims.claimed_again as select v from claims.claimed_jobs',
    ]);
    $pdo = $db->pooled(2, cache: 8);
    foreach (['claims.claimed_jobs', 'claims.claimed_again', 'claims.open_jobs where claims.claim_job()'] as $source) {
        same([[1], []], byTurns(2, fn (int $number, Closure $pass) => [valuesIn($pdo, $source), $pass()][0]), $source);
        eventually(fn () => (bool) scalar($db->admin(), $db->pick('select count(*) = 0 from pg_locks where objid = 7341', "select is_free_lock('claimed job')")));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
