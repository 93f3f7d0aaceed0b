--TEST--
A setting that a trigger makes is its task's
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    schema($db, 'triggered', 'create table triggered.logins (v int)', 'create table triggered.visits (v int)', ...$db->pick([
        "create function triggered.on_login() returns trigger language plpgsql as $$ begin perform set_config('app.mark', new.v::text, false); return new; end $$",
        'create function triggered.on_visit() returns trigger language plpgsql as $$ begin insert into triggered.logins values (new.v); return new; end $$',
        'create trigger marks after insert on triggered.logins for each row execute function triggered.on_login()',
        'create trigger logs_in after insert on triggered.visits for each row execute function triggered.on_visit()',
    ], [
        'create trigger triggered.marks after insert on triggered.logins for each row set @mark = new.v',
        'create trigger triggered.logs_in after insert on triggered.visits for each row insert into triggered.logins values (new.v)',
    ]), ...['create view triggered.login_view as select v from triggered.logins']);
    foreach (['triggered.logins', 'triggered.visits', 'triggered.login_view'] as $table) {
        $pdo = $db->pooled(2, cache: 8);
        same([[1, 1], [2, 2]], byTurns(2, function (int $number, Closure $pass) use ($pdo, $table) {
            add($pdo, $table, $number + 1);
            $pass();
            return [inTask(markOf(...), $pdo), markOf($pdo)];
        }), $table);
        same([0, 0], concurrently(2, fn () => markOf($pdo)), "later tasks after $table");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
