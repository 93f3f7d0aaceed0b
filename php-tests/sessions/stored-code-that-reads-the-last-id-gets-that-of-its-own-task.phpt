--TEST--
Stored code that reads the last id gets that of its own task
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    $currval = "currval('linked.linked_orders_id_seq')";
    foreach ($db->pick([[1, $currval], [20, $currval], [20, 'linked.last_order()']], [[1, 'last_insert_id()'], [1, 'linked.last_order()']]) as [$cached, $lastId]) {
        schema($db, 'linked', ...$db->pick([
            "create table linked.linked_orders (id int generated always as identity (cache $cached), v int)",
            'create function linked.last_order() returns bigint language plpgsql as $$ begin return lastval(); end $$',
            "create table linked.linked_lines (order_id int default $lastId, v int)",
        ], [
            'create table linked.linked_orders (id int auto_increment primary key, v int)',
            'create function linked.last_order() returns int no sql return last_insert_id()',
            'create table linked.linked_lines (order_id int, v int)',
            "create trigger linked.link before insert on linked.linked_lines for each row set new.order_id = $lastId",
        ]));
        $pdo = $db->pooled(3);
        byTurns(3, fn (int $number, Closure $pass) => [add($pdo, 'linked.linked_orders', $number), $pass(), add($pdo, 'linked.linked_lines', $number)]);
        same([0, 1, 2], $db->column('select o.v from linked.linked_lines l left join linked.linked_orders o on o.id = order_id order by l.v'), "$lastId with a cache of $cached");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
