--TEST--
Stored code that makes no state pins nothing
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    schema($db, 'harmless', 'create table harmless.amounts (v int)', 'create table harmless.audited (v int)', ...$db->pick([
        'create function harmless.doubled(n int) returns int language plpgsql as $$ declare m int; begin select n * 2 into m; return m; end $$',
        'create function harmless.audit() returns trigger language plpgsql as $$ begin update harmless.audited set v = v + 1; return new; end $$',
        'create trigger audits after insert on harmless.amounts for each row execute function harmless.audit()',
    ], [
        'create function harmless.doubled(n int) returns int deterministic begin declare m int; set m = n * 2; return m; end',
        'create trigger harmless.audits after insert on harmless.amounts for each row update harmless.audited set v = v + 1',
    ]), ...['create view harmless.doubles as select harmless.doubled(v) as v from harmless.amounts']);
    // A task that pinned the only connection would leave none for the other.
    $pdo = $db->pooled(1);
    byTurns(2, function (int $number, Closure $pass) use ($pdo) {
        same([4], row($pdo, 'select harmless.doubled(2)'));
        $pass();
        add($pdo, 'harmless.amounts', $number + 1);
        $pass();
        same([2, 4], valuesIn($pdo, 'harmless.doubles'));
        $pass();
    });
});
Database::each('sqlite', function (Database $db) {
    $db->admin()->exec('create table amounts (v); create view doubles as select v * 2 as v from amounts; create trigger t after insert on amounts begin update amounts set v = v; end');
    $pdo = $db->pooled(1);
    byTurns(2, fn (int $number, Closure $pass) => [add($pdo, 'amounts', $number + 1), $pass(), same([2, 4], valuesIn($pdo, 'doubles')), $pass()]);
});
echo "ok\n";
?>
--EXPECT--
ok
