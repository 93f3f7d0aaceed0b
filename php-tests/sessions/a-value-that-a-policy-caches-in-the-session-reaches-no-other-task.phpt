--TEST--
A value that a policy caches in the session reaches no other task
--FILE--
<?php

use function Async\request;

require __DIR__ . '/sessions.inc';

Database::each('pgsql', function (Database $db) {
    role($db, 'policy_reader');
    schema($db, 'policed', <<<'SQL'
        create table policed.notes (v int);
        insert into policed.notes values (1), (2);
        create function policed.cached_tenant() returns text language plpgsql stable as $$ begin
            return coalesce(nullif(current_setting('app.cached', true), ''), set_config('app.cached', current_setting('app.token'), false));
        end $$;
        alter table policed.notes enable row level security;
        create policy own on policed.notes using (v::text = policed.cached_tenant());
        grant usage on schema policed to policy_reader;
        grant select on policed.notes to policy_reader;
        SQL);
    foreach ([0, 8] as $cache) {
        $pdo = $db->pooled(2, [PDO::ATTR_POOL_INIT => ['set role policy_reader']], $cache);
        $read = function (int $tenant) use ($pdo) {
            $pdo->beginTransaction();
            $pdo->exec("set local app.token = $tenant");
            return [valuesIn($pdo, 'policed.notes'), $pdo->commit()][0];
        };
        same([[1], [2], [1]], array_map(fn (int $tenant) => request(fn () => $read($tenant)), [1, 2, 1]));

        // Only the cached value names the tenant after the commit.
        same([[[1], [1]], [[2], [2]]], byTurns(2, function (int $number, Closure $pass) use ($pdo, $read) {
            $read($number + 1);
            $pass();
            return [valuesIn($pdo, 'policed.notes'), inTask(valuesIn(...), $pdo, 'policed.notes')];
        }));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
