--TEST--
What MySQL's stored code or an init callable has set ends with the request
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $db->table('kept_rows');
    $db->admin()->exec("drop user if exists kept_user; drop role if exists kept_manager; create role kept_manager; create database if not exists kept_tenant;
        create user kept_user identified by 'user'; grant select, insert, execute, create temporary tables on app.* to kept_user;
        grant select on kept_tenant.* to kept_user; grant kept_manager to kept_user, current_user");
    $bodies = [
        "select 'ada' into @user", "do @user := 'ada'", "set @user = 'ada'", "do get_lock('kept_nightly', 0)", "set time_zone = '+09:00'",
        "set time_zone = '+09:00'; signal sqlstate '45000'", 'do last_insert_id(5)',
    ];
    $ask = "select @user, is_free_lock('kept_nightly'), @@time_zone, last_insert_id(), current_role(), database()";
    // The second may not list its user variables on Oracle's MySQL.
    foreach ([$db, new Database('mysql', $db->dsn, 'kept_user', 'user')] as $login) {
        $expected = outcome($login->plain([PDO::ATTR_EMULATE_PREPARES => false]), $ask);
        foreach ($bodies as $body) {
            $db->admin()->exec('drop function if exists kept_code; drop trigger if exists kept_fired');
            $db->admin()->exec("create function kept_code() returns int no sql begin $body; return 1; end");
            $db->admin()->exec("create trigger kept_fired before insert on kept_rows for each row begin $body; end");
            foreach ([['select kept_code()'], ['select kept_code()', 'set names utf8mb4'], ['insert into kept_rows (v) values (1)']] as $script) {
                foreach ([true, false] as $emulates) {
                    $request = function (string ...$script) use ($login, $emulates) {
                        $pdo = $login->kept(1, [PDO::ATTR_EMULATE_PREPARES => $emulates]);
                        return [$login->sessionOf($pdo), ...array_map(fn (string $sql) => outcome($pdo, $sql), $script)];
                    };
                    // The first request on a connection always ends with a reset.
                    $request();
                    [$session] = $request(...$script);
                    eventually(fn () => $db->column("select is_free_lock('kept_nightly')") === [1]);
                    same([$session, $expected], $request($ask), "$login->user, $body, " . implode(', ', $script));
                    // Once it has found state, a connection is reset each time.
                    $login->kept(1, [PDO::ATTR_EMULATE_PREPARES => $emulates])->getPool()->retireAll();
                }
            }
        }

        $init = function (PDO $new) use (&$isManager) {
            $isManager && $new->exec('set role kept_manager; use kept_tenant');
        };
        $ways = [
            fn (Closure $body) => $body($login->kept(1, [PDO::ATTR_POOL_INIT => $init])),
            fn (Closure $body) => $login->pool(1, [PDO::ATTR_POOL_INIT => $init, PDO::ATTR_POOL_KEEP => 1])->with($body),
        ];
        foreach ($ways as $request) {
            $sessions = [];
            foreach ([true, false, true, true, false, false] as $isManager) {
                [$found, $sessions[]] = $request(fn (PDO $pdo) => [outcome($pdo, $ask), $login->sessionOf($pdo)]);
                $isManager ? same('kept_tenant', $found[0][5]) : same($expected, $found);
            }
            same(1, count(array_unique($sessions)));
        }
    }

    // Neither a report nor the list of variables shows these.
    $command = constant(class_exists('Pdo\Mysql') ? 'Pdo\Mysql::ATTR_INIT_COMMAND' : 'PDO::MYSQL_ATTR_INIT_COMMAND');
    $cases = [
        [[$command => 'create temporary table kept_temp (v int)'], 'insert into kept_temp values (1)', 'select count(*) from kept_temp', [[0]]],
        [[$command => "do get_lock('kept_login', 5)"], 'do 1', "select is_used_lock('kept_login') = connection_id()", [[1]]],
    ];
    if ($db->isMariadb()) {
        $db->admin()->exec('drop trigger kept_fired; create or replace sequence kept_numbers; alter table kept_rows modify v int default nextval(kept_numbers)');
        $cases[] = [[], 'insert into kept_rows () values ()', 'select lastval(kept_numbers)', [[null]]];
        $profiled = $db->plain();
        array_map($profiled->exec(...), ['set profiling = 1', 'do 1']);
        $profiled->resetSession();
        same([], outcome($profiled, 'show profiles'));
    }
    foreach ($cases as [$options, $leave, $ask, $expected]) {
        $request = fn (PDO $pdo) => same($expected, [outcome($pdo, $ask), outcome($pdo, $leave)][0], $leave);
        array_map(fn () => $request($db->kept(1, $options + [PDO::ATTR_TIMEOUT => 9])), range(1, 4));
    }
    same(1, count(logged(fn () => array_map($db->kept()->exec(...), ['set profiling = 1', 'do 1']))));
    same([], outcome($db->kept(), 'show profiles'));
    $db->isMariadb() && $db->admin()->exec('alter table kept_rows drop v; drop sequence kept_numbers');
    $db->admin()->exec('drop function kept_code; drop table kept_rows; drop database kept_tenant; drop user kept_user; drop role kept_manager');
});
echo "ok\n";
?>
--EXPECT--
ok
