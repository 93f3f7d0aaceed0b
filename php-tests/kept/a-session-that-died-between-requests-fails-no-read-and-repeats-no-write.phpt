--TEST--
A session that died between requests fails no read and repeats no write
--CGI--
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('kept_rows');
    $db->admin()->exec('insert into kept_rows (v) values (1)');
    [$proxy, $proxied] = $db->proxied();
    [$zone, $show] = $db->pick(["set time zone 'Asia/Tokyo'", "current_setting('timezone')"], ["set time_zone = '+09:00'", '@@time_zone']);
    $read = function (PDO $pdo, string $more) use ($zone, $show) {
        $pdo->exec($zone);
        $pdo->beginTransaction();
        $seen = [outcome($pdo, "select v, $show $more from kept_rows where id = ?", 1), $pdo->exec('update kept_rows set v = 9'), $pdo->rollBack()];
        return [...$seen, scalar($pdo, 'select v from kept_rows where id = 1')];
    };
    foreach ([[], [PDO::ATTR_EMULATE_PREPARES => $db->pick(true, false), PDO::ATTR_STRINGIFY_FETCHES => true]] as $options) {
        // The second text is new to the cache.
        foreach (['', ', 1'] as $more) {
            array_map(fn () => $read($proxied->plainKept($options), ''), range(1, 6));
            $pdo = $proxied->plainKept($options);
            $proxy->lose('request', 1);
            same([], warnings(fn () => same($read($db->plain($options), $more), $read($pdo, $more))));
            same(false, $proxy->disarm(), 'the session was lost');
            $pdo = null;
        }
    }

    $write = fn (PDO $pdo) => $pdo->exec('insert into kept_rows (v) values (2)');
    $db->kill($db->sessionOf($db->plainKept()));
    same(1, $write($db->plainKept()));
    $write($proxied->plainKept());
    $proxy->reset();
    same(1, $write($proxied->plainKept()));
    $proxy->loseReplyTo('insert into kept_rows');
    throws(PDOException::class, fn () => $write($proxied->plainKept()));
    same([4], $db->column('select count(*) from kept_rows where v = 2'));

    // A session that has answered its BEGIN was alive.
    array_map(fn () => $read($proxied->plainKept(), ''), [1, 2]);
    ($pdo = $proxied->plainKept())->beginTransaction();
    $proxy->cutAfter(300);
    throws(PDOException::class, fn () => @$pdo->query($db->series(5000))->fetchAll());
    throws(PDOException::class, fn () => @$write($pdo));
    $pdo = null;

    // A view may write.
    $db->admin()->exec($db->pick(
        "create function kept_writes() returns int language sql as 'insert into kept_rows (v) values (3) returning v'",
        'create function kept_writes() returns int deterministic begin insert into kept_rows (v) values (3); return 3; end'
    ));
    $db->admin()->exec('create view kept_view as select kept_writes() as v');
    scalar($proxied->plainKept(), 'select 1');
    $proxy->loseReplyTo('kept_view');
    throws(PDOException::class, fn () => scalar($proxied->plainKept(), 'select v from kept_view'), 'may have run stored code');
    array_map($db->admin()->exec(...), ['drop view kept_view', 'drop function kept_writes']);
    same([[1], [4]], [$db->column('select count(*) from kept_rows where v = 3'), $db->column('select count(*) from kept_rows where v = 2')]);

    // Only the first statement gets another session.
    scalar($proxied->plainKept(), 'select 1');
    scalar($pdo = $proxied->plainKept(), 'select 1');
    $proxy->lose('request', 1);
    throws(PDOException::class, fn () => scalar($pdo, 'select 1'));
});
echo "ok\n";
?>
--EXPECT--
ok
