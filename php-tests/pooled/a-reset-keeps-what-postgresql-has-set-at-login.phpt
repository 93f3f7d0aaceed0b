--TEST--
A reset keeps what PostgreSQL has set at login
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/logins.inc';

$db = Database::named('pgsql');
array_map($db->admin()->exec(...), ['drop database if exists greeted with (force)', 'create database greeted', "alter database greeted set work_mem = '7MB'"]);
$greeted = new Database('pgsql', preg_replace('/dbname=\w+/', 'dbname=greeted', $db->dsn), $db->user, $db->password);
$cases = [['', 'show work_mem', '7MB']];
// Login triggers came with version 17.
if ($db->column('show server_version_num')[0] >= 170000) {
    $cases[] = ["set time zone 'Asia/Tokyo';", 'show timezone', 'Asia/Tokyo'];
    $cases[] = ["set app.tenant = 'north';", "select current_setting('app.tenant', true)", 'north'];
    $cases[] = ['create temp table welcome (n int);', "select to_regclass('welcome')", 'welcome'];
}
foreach ($cases as [$greeting, $probe, $expected]) {
    $greeting && $greeted->admin()->exec("create or replace function greet() returns event_trigger language plpgsql as $$ begin $greeting end $$;
        drop event trigger if exists greet; create event trigger greet on login execute function greet()");
    foreach (['listen unrelated', "set work_mem = '9MB'; set time zone 'UTC'; set app.tenant = 'south'"] as $change) {
        same([[$expected]], leavesANewSession($greeted, $change, $probe));
    }
}
echo "ok\n";
?>
--EXPECT--
ok
