--TEST--
Keeping works for any login and init list, or the log says why
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->admin()->exec('set client_min_messages = warning');
array_map($db->admin()->exec(...), ['drop database if exists kept_plain', 'drop role if exists kept_plain', "create role kept_plain login password 'plain'", 'create database kept_plain']);
$dsn = preg_replace('/dbname=\w+/', 'dbname=kept_plain', $db->dsn);
(new PDO($dsn, $db->user, $db->password))->exec('revoke usage on language plpgsql from public; create table ids (id serial); grant all on ids, ids_id_seq to public');
$plain = new Database('pgsql', $dsn, 'kept_plain', 'plain');
$isKept = function (Database $db, array $init, string $leave, string $ask) {
    $request = function () use ($db, $init, $leave, $ask) {
        $pdo = $db->kept(1, [PDO::ATTR_POOL_INIT => $init]);
        return [outcome($pdo, $ask), $db->sessionOf($pdo), $pdo->exec($leave)];
    };
    same([], logged(fn () => same(array_fill(0, 3, $first = $request()), [$first, $request(), $request()], $ask)));
    return $request()[0];
};
same('error 55000', $isKept($plain, [], 'insert into ids default values', 'select lastval()'));
$pdo = $plain->kept(1, [PDO::ATTR_POOL_MAX => 1]);
same(['5', '6'], concurrently(2, fn () => [$pdo->exec('insert into ids default values'), Async\delay(0.01), $pdo->lastInsertId()][2]));
$pdo = null;
same([[[7]]], [$isKept($db, ['PREPARE seven AS select 7'], 'deallocate seven; prepare seven as select 8', 'execute seven')]);
foreach (['select 1', "set client_encoding = 'LATIN1'", 'set standard_conforming_strings = off'] as $leave) {
    same([['"société", "a\b"']], $isKept($db, ["set search_path = 'société', 'a\\b'"], $leave, 'show search_path'));
}

// The process closes its own before it drops their database, also through a PDO that has no pool.
within(3, fn () => array_map($db->admin()->exec(...), ['/* between tests */ DROP  DATABASE kept_plain', 'drop role kept_plain']));

$db->table('kept_once', 'v int unique');
$reasons = [
    'its reset fails: ERROR:  duplicate key' => function () use ($db) {
        $pdo = $db->kept(1, [PDO::ATTR_POOL_INIT => ['insert into kept_once (v) values (1)']]);
        $db->sessionOf($pdo);
        $pdo = null;
        eventually(fn () => $db->running('kept_once (v)') === 0);
        $db->admin()->exec('delete from kept_once');
    },
    'it has state that no reset undoes' => fn () => $db->kept()->exec('select setseed(0.5)'),
    'its data source name is a uri:' => function () use ($db) {
        file_put_contents($file = scratch() . '/dsn', $db->dsn);
        Async\Pool::pdo("uri:file://$file", $db->user, $db->password, [PDO::ATTR_POOL_KEEP => 1]);
    },
];
foreach ($reasons as $reason => $request) {
    $lines = logged(fn () => array_map($request, [1, 2, 3]));
    holds(count($lines) === 1 && str_starts_with($lines[0], "async_pool: PDO::ATTR_POOL_KEEP cannot keep a connection, because $reason"), json_encode($lines));
}
echo "ok\n";
?>
--EXPECT--
ok
