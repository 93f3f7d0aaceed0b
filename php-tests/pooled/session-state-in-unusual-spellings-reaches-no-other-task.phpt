--TEST--
Session state in unusual spellings reaches no other task
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $locks = "select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()";
    $cases = $db->pick([
        // A string that goes on in the next line keeps the escapes of its first part.
        ["select E'a'\n'\\''; set work_mem = '7MB'; --'", 'show work_mem'],
        ["select E'a' -- and\n'\\''; set work_mem = '7MB'; --'", 'show work_mem'],
        ['select (pg_backend_pid()::bigint).pg_advisory_lock', $locks],
        ["begin; set local search_path = 'pg_temp'; create table hidden (n int); commit", "select to_regclass('hidden')"],
    ], [
        ['do @.a := 5', 'select @.a'],
        ['select 5 into @.a', 'select @.a'],
        ['do @.. := 5', 'select @..'],
    ], [
        ["\u{FEFF}pragma foreign_keys = on", 'pragma foreign_keys'],
        ["select 1; \u{FEFF}attach ':memory:' as more", "select count(*) from pragma_database_list where name = 'more'"],
        ["select \$a('); pragma foreign_keys = on; --')", 'pragma foreign_keys'],
    ]);
    if ($db->driver === 'mysql' && $db->isMariadb()) {
        $db->admin()->exec('create role if not exists boss; grant boss to current_user');
        $cases[] = ['set names utf8mb4, role boss', 'select current_role()'];
        $cases[] = ['set statement max_statement_time = 9 for set role boss', 'select current_role()'];
        $cases[] = ['set statement max_statement_time = 9 for use mysql', 'select database()'];
        $cases[] = ['if true then set role boss; end if', 'select current_role()'];
    }
    foreach ($cases as [$change, $probe]) {
        $read = fn (PDO $pdo) => $pdo->query($probe)->fetchAll(PDO::FETCH_NUM);
        ($stock = $db->plain())->exec($change);
        $clean = $read($db->plain());
        holds($read($stock) !== $clean, "$change matters");
        $pdo = $db->pooled(1);
        inTask(fn () => $pdo->exec($change));
        same($clean, inTask($read, $pdo), $change);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
