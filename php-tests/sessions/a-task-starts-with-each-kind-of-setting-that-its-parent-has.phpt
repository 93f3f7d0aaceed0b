--TEST--
A task starts with each kind of setting that its parent has
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::all(function (Database $db) {
    if ($db->driver !== 'sqlite') {
        role($db, 'inherited_role');
        schema($db, 'inherited_north');
        $db->driver === 'mysql' && $db->admin()->exec("grant inherited_role to $db->user");
    }
    $instant = "select extract(epoch from '2026-03-01 09:00'::timestamptz)::bigint";
    $cases = $db->pick([
        'set search_path = inherited_north, public' => 'select current_schemas(false)::text',
        "set schema 'inherited_north'" => 'select current_schema()',
        "set time zone 'Asia/Tokyo'" => $instant,
        "set time zone interval '-03:30' hour to minute" => $instant,
        "SET /* order */ SESSION DateStyle TO 'German, DMY'" => "select '2026-03-01'::date::text",
        "set names 'latin1'" => 'select chr(233)',
        "set \"app\".\"Tenant\" = 'it''s \\ ż'" => "select coalesce(current_setting('app.tenant', true), '')",
        "select set_config('app.a', '1', false), pg_catalog.set_config('app.b', '2', false)" => "select concat(current_setting('app.a', true), current_setting('app.b', true))",
        "set lock_timeout = '7s'; set work_mem = '9MB'" => "select current_setting('lock_timeout'), current_setting('work_mem')",
        'set session characteristics as transaction isolation level serializable' => 'show transaction_isolation',
        'set role inherited_role' => 'select current_user, session_user',
        // The role may not make the first of these.
        'set session_replication_role = replica; set role inherited_role' => "select current_user, current_setting('session_replication_role')",
        'set session authorization inherited_role' => 'select current_user, session_user',
    ], [
        'use inherited_north' => 'select database()',
        'set names utf8mb4 collate utf8mb4_bin' => "select char_length('żółw'), 'a' = 'A', @@collation_connection",
        'set character set utf8mb4' => 'select @@character_set_client, @@character_set_results, @@character_set_connection',
        "set sql_mode = 'TRADITIONAL,PIPES_AS_CONCAT'" => "select '1' || '2'",
        "set @@session.time_zone = '+09:00', div_precision_increment = 7" => "select unix_timestamp('2026-03-01 09:00:00'), 1 / 3",
        'set session transaction isolation level serializable' => "show session variables like 't%_isolation'",
        "set @text = 'it''s \\\\', @bytes = x'00ff', @whole = -7, @exact = 1.50, @float = 0.1e0" => 'select @text, hex(@bytes), @whole, @exact, @float',
        "set @text = _utf8mb4'ż' collate utf8mb4_bin" => 'select hex(@text), @text is not null and collation(@text) = \'utf8mb4_bin\'',
        'select 5 into @chosen' => 'select @chosen',
        'do @assigned := 6' => 'select @assigned',
        'set role inherited_role' => 'select current_role()',
    ], [
        'pragma foreign_keys = on' => 'pragma foreign_keys',
        'PRAGMA main.cache_size(123)' => 'pragma cache_size',
        'pragma case_sensitive_like = true' => "select 'a' like 'A'",
        'pragma query_only = 1; pragma recursive_triggers = 1' => 'select * from pragma_query_only, pragma_recursive_triggers',
    ]);
    $expected = [];
    foreach ($cases as $change => $probe) {
        $before = row($alone = $db->plain(), $probe);
        $alone->exec($change);
        $expected[$change] = [$before, row($alone, $probe)];
        holds($before !== $expected[$change][1], "$change makes a difference");
    }
    onEachPdo($db, function (PDO $pdo) use ($cases, $expected) {
        foreach ($cases as $change => $probe) {
            [$before, $after] = $expected[$change];
            $look = fn () => row($pdo, $probe);
            $stranger = heldBack($look);
            inTask(function () use ($pdo, $change, $look, $stranger, $before, $after) {
                $pdo->exec($change);
                same($after, inTask($look), "a child after $change");
                same($before, $stranger(), "another task after $change");
                same([$after, $after], inTask(fn () => concurrently(2, $look)), "grandchildren after $change");
                same($after, $look(), "the parent after $change");
            });
            same($before, $look(), "the next task after $change");
        }
    });
});
echo "ok\n";
?>
--EXPECT--
ok
