--TEST--
A tenant that a stored function has chosen is its task's
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    role($db, 'tenant_reader');
    schema($db, 'tenants', 'create table tenants.all_invoices (v int)', 'insert into tenants.all_invoices values (1), (2), (3)', ...$db->pick([
        "create function tenants.enter_tenant(id int) returns text language sql as $$ select set_config('app.tenant', id::text, false) $$",
        "create function tenants.enter_by_text(id int) returns int language plpgsql as $$ begin execute format('set %s = %s', 'app.' || 'tenant', id); return 1; end $$",
        'create function tenants.enter_nested(id int) returns int language plpgsql as $$ begin perform tenants.enter_tenant(id); return 1; end $$',
        'create procedure tenants.enter_procedure(id int) language sql as $$ select tenants.enter_tenant(id) $$',
        'alter table tenants.all_invoices enable row level security',
        "create policy own on tenants.all_invoices using (v::text = current_setting('app.tenant', true))",
        'grant usage on schema tenants to tenant_reader; grant select on tenants.all_invoices to tenant_reader',
    ], [
        'create function tenants.enter_tenant(id int) returns int no sql begin set @tenant = id; return 1; end',
        'create function tenants.enter_by_text(id int) returns int no sql begin select id into @tenant; return 1; end',
        'create function tenants.enter_nested(id int) returns int no sql return tenants.enter_tenant(id)',
        'create procedure tenants.enter_procedure(id int) set @tenant = id',
        'create function tenants.current_tenant() returns int no sql return @tenant',
        'create view tenants.own_invoices as select v from tenants.all_invoices where v = tenants.current_tenant()',
    ]));
    foreach ([0, 8] as $cache) {
        $pdo = $db->pooled(3, $db->pick([PDO::ATTR_POOL_INIT => ['set role tenant_reader']], []), $cache);
        $invoices = fn () => valuesIn($pdo, $db->pick('tenants.all_invoices', 'tenants.own_invoices'));
        foreach (['select tenants.enter_tenant(?)', 'select tenants.enter_by_text(?)', 'select tenants.enter_nested(?)', 'call tenants.enter_procedure(?)'] as $sql) {
            same([[[1], [1], [1]], [[2], [2], [2]]], byTurns(2, function (int $number, Closure $pass) use ($pdo, $sql, $invoices) {
                outcome($pdo, $sql, $number + 1);
                $pass();
                $seen = [$invoices(), inTask($invoices)];
                $pass();
                return [...$seen, inTask(inTask(...), $invoices)];
            }), $sql);
            same([[], [], []], concurrently(3, $invoices), "later tasks after $sql");
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
