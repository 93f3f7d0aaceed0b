--TEST--
An error from inside a routine or trigger never runs a statement again
--FILE--
<?php

require __DIR__ . '/../support/init.php';

function runsOnce(Database $db, string $sql, string $code, Closure $runs)
{
    $options = [PDO::ATTR_EMULATE_PREPARES => false];
    foreach (['stock' => $db->plain($options), 'pooled' => $db->pooled(1, $options), 'cached' => $db->pooled(1, $options, 8)] as $kind => $pdo) {
        $statement = $pdo->prepare($sql);
        foreach ([$statement->execute(...), $statement->execute(...), fn () => $pdo->query($sql), fn () => $pdo->query($sql)] as $call) {
            $before = $runs();
            // These two codes say that the connection has ended, which leaves a write in doubt.
            throws(PDOException::class, $call, $kind !== 'stock' && in_array($code, ['1053', '2006']) ? '08007' : $code);
            same(1, $runs() - $before, "$kind, $code from $sql");
        }
    }
}

Database::each('mysql', function (Database $db) {
    $db->table('triggering');
    // No rollback undoes a write to this table.
    $db->admin()->exec('drop table if exists runs; create table runs (n int) engine = myisam');
    $runs = fn () => $db->column('select count(*) from runs')[0];
    $define = fn (string $kind, string $head, string $body) => $db->admin()->exec("drop $kind if exists failing; create $kind failing$head begin insert into runs values (1); $body; end");
    foreach (['1243', '1615', '2057', '1295', '1053', '2006'] as $code) {
        $signal = "signal sqlstate 'HY000' set mysql_errno = $code";
        $define('procedure', '()', $signal);
        $define('function', '() returns int deterministic', "$signal; return 1");
        $define('trigger', ' before insert on triggering for each row', $signal);
        array_map(fn ($sql) => runsOnce($db, $sql, $code, $runs), ['call failing()', 'select failing()', 'insert into triggering (v) values (1)']);
    }
    $define('procedure', '()', 'deallocate prepare never_prepared');
    runsOnce($db, 'call failing()', '1243', $runs);
});
Database::each('pgsql', function (Database $db) {
    $db->table('triggering');
    $db->admin()->exec("drop sequence if exists run_count; create sequence run_count; select nextval('run_count')");
    $runs = fn () => $db->column('select last_value from run_count')[0];
    foreach (['0A000', '26000', '42883', '42804', '22P02', '08P01'] as $code) {
        $body = "language plpgsql as $$ begin perform nextval('run_count'); raise sqlstate '$code'; end $$";
        $db->admin()->exec("create or replace procedure failing_call() $body; create or replace function failing() returns int $body;
            create or replace function failing_row() returns trigger $body;
            create or replace trigger failing before insert on triggering for each row execute function failing_row()");
        array_map(fn ($sql) => runsOnce($db, $sql, $code, $runs), ['call failing_call()', 'select failing()', 'insert into triggering (v) values (1)']);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
