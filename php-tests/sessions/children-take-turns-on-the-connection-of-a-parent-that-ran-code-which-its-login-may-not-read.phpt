--TEST--
Children take turns on the connection of a parent that ran code which its login may not read
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('mysql', function (Database $db) {
    schema($db, 'unreadable', ...[
        'create table unreadable.logins (v int)',
        'create function unreadable.put_mark(mark int) returns int no sql begin set @mark = mark; return 1; end',
        'create trigger unreadable.marks after insert on unreadable.logins for each row set @mark = new.v',
        'drop user if exists few_rights',
        "create user few_rights identified by 'secret'",
        'grant select, insert, execute on unreadable.* to few_rights',
    ]);
    atEnd(fn () => $db->admin()->exec('drop user few_rights'));
    $limited = new Database('mysql', str_replace('dbname=app', 'dbname=unreadable', $db->dsn), 'few_rights', 'secret');
    foreach (['select put_mark(?)', 'insert into logins values (?)'] as $sql) {
        // Each family has one of the two connections, so a child can use no other than its parent's.
        $pdo = $limited->pooled(2);
        byTurns(2, function (int $number, Closure $pass) use ($db, $pdo, $sql) {
            outcome($pdo, $sql, $number + 1);
            $look = fn () => [markOf($pdo), $db->sessionOf($pdo)];
            $expected = [$number + 1, $db->sessionOf($pdo)];
            $pass();
            same([$expected, $expected, $expected, $expected], [...concurrently(2, $look), inTask(inTask(...), $look), $look()], $sql);
            $pass();
        });
        same([0, 0], concurrently(2, fn () => markOf($pdo)), "later tasks after $sql");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
