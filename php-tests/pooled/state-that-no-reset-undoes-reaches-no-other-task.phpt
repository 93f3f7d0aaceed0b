--TEST--
State that no reset undoes reaches no other task
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/logins.inc';

Database::servers(function (Database $db) {
    if ($db->driver === 'pgsql') {
        $db->admin()->exec('create extension if not exists dblink');
        $self = $db->admin()->quote("host=127.0.0.1 port={$db->port()} dbname=postgres user=$db->user password=$db->password");
        $db->admin()->exec('select setseed(0.5)');
        $isSeeded = 'select random()::text = ' . $db->admin()->quote($db->column('select random()::text')[0]);
        $cases = [
            ['select setseed(0.5)', $isSeeded],
            ['set seed = 0.5', $isSeeded],
            ["select set_config('seed', '0.5', false)", $isSeeded],
            ['begin; set local seed = 0.5; commit', $isSeeded],
            ["select dblink_connect('remote', $self)", 'select dblink_get_connections()'],
            ["load 'auto_explain'", "select current_setting('auto_explain.log_analyze', true)"],
        ];
    } else {
        $db->admin()->exec('create role if not exists boss; grant boss to current_user');
        $cases = [['set role boss', 'select current_role()']];
        if (!$db->isMariadb()) {
            $db->column("select 1 from information_schema.resource_groups where resource_group_name = 'slow'") || $db->admin()->exec('create resource group slow type = user');
            $cases[] = ['set resource group slow', 'select resource_group from performance_schema.threads where processlist_id = connection_id()'];
        }
    }
    foreach ($cases as [$change, $probe]) {
        ($stock = $db->plain())->exec($change);
        holds(outcome($stock, $probe) !== leavesANewSession($db, $change, $probe), "$change matters");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
