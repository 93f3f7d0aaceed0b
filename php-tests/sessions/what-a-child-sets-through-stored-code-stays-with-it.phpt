--TEST--
What a child sets through stored code stays with it
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    schema($db, 'child_code', 'create function child_code.put_mark(mark int) returns ' . $db->pick(
        "text language sql as $$ select set_config('app.mark', mark::text, false) $$",
        'int no sql begin set @mark = mark; return 1; end'
    ));
    onEachPool($db, function (PDO $pdo) {
        $put = fn (int $mark) => [row($pdo, "select child_code.put_mark($mark)"), markOf($pdo)][1];
        setMark($pdo, 1);
        same([2, 1], [inTask($put, 2), markOf($pdo)], 'after a SET');
        $pdo->beginTransaction();
        same([3, 1], [inTask($put, 3), markOf($pdo)], 'in a transaction');
        $pdo->commit();
        same([4, 5, 4], [$put(4), inTask($put, 5), markOf($pdo)], 'after stored code');
        same([6, 4], [inTask(fn () => [setMark($pdo, 6), markOf($pdo)][1]), markOf($pdo)], 'a SET after stored code');
    });
});
echo "ok\n";
?>
--EXPECT--
ok
