--TEST--
A transaction is whole or absent wherever its connection is lost
--FILE--
<?php

require __DIR__ . '/../support/init.php';

function transfer(PDO $pdo, string $style, bool $goesOn)
{
    [$debit, $credit] = ['update wholes set v = v - 10 where id = 1', 'update wholes set v = v + 10 where id = 2'];
    $prepared = fn ($sql) => fn () => ($statement = $pdo->prepare($sql)) && $statement->execute();
    $exec = fn ($sql) => fn () => $pdo->exec($sql);
    $steps = match ($style) {
        'methods' => [$pdo->beginTransaction(...), $prepared($debit), $exec($credit), $pdo->commit(...)],
        'text' => [$prepared('begin'), $exec($debit), $prepared($credit), $exec('commit')],
        'together' => [$exec("begin; $debit"), $exec($credit), $exec('commit')],
        'implicit' => [$prepared($debit), $prepared($credit), $exec('commit')],
        'switched' => [$exec('set autocommit = 0'), $exec($debit), $exec($credit), $exec('rollback'), $exec($debit), $exec($credit), $exec('commit')],
    };
    foreach ($steps as $step) {
        try {
            $ending = @$step() === false ? 'failed' : 'returned';
        } catch (PDOException $failure) {
            $ending = $failure->getCode() === '08007' ? 'in doubt' : 'failed';
            if (!$goesOn) {
                break;
            }
        }
    }
    return $ending;
}

Database::servers(function (Database $db) {
    $db->table('wholes');
    $db->admin()->exec('insert into wholes (v) values (0), (0)');
    [$proxy, $proxied] = $db->proxied();
    $cut = function (PDO $pdo, string $style, bool $goesOn, string $half, int $trip) use ($db, $proxy) {
        $db->admin()->exec('update wholes set v = 0');
        // The closing of a statement has no reply, and would race with the count of round trips.
        $pdo->exec($db->pick('select 1', 'do 1'));
        $proxy->lose($half, $trip);
        $ending = transfer($pdo, $style, $goesOn);
        $wasCut = !$proxy->disarm();
        $proxy->reset();
        return [$wasCut, $ending, $db->column('select v from wholes order by id for update')];
    };
    $modes = [[PDO::ERRMODE_SILENT, true], [PDO::ERRMODE_WARNING, true], [PDO::ERRMODE_EXCEPTION, true], [PDO::ERRMODE_EXCEPTION, false]];
    foreach (['methods', 'text', 'together', ...$db->pick([], ['implicit', 'switched'])] as $style) {
        foreach (slack(1) > 1 ? [$modes[0]] : $modes as [$mode, $goesOn]) {
            $options = [PDO::ATTR_ERRMODE => $mode] + ($style === 'implicit' ? [PDO::ATTR_AUTOCOMMIT => false, PDO::ATTR_EMULATE_PREPARES => false] : []);
            foreach (['request', 'reply'] as $half) {
                $seen = [];
                foreach (['plain' => fn () => $proxied->plain($options), 'pooled' => fn () => $proxied->pooled(1, $options)] as $kind => $connect) {
                    for ($trip = 1, $wasCut = true; $wasCut; $trip++) {
                        [$wasCut, $ending, $rows] = $cut($connect(), $style, $goesOn, $half, $trip);
                        $allowed = $kind === 'plain' || $ending === 'in doubt' ? [[0, 0], [-10, 10]] : [$ending === 'returned' ? [-10, 10] : [0, 0]];
                        holds(in_array($rows, $allowed, true), "$kind, $style, mode $mode, $half $trip: $ending with " . json_encode($rows));
                        $wasCut && $seen[$kind][json_encode($rows)] = true;
                    }
                }
                // Only the reply to the commit can be lost with the transaction there, as on a plain PDO.
                same([], array_diff_key($seen['pooled'], $seen['plain']), "$style, $half");
            }
        }
    }

    // A transaction that was lost before it had begun can be begun again, or rolled back.
    $pdo = $proxied->pooled(1);
    foreach ([fn () => $pdo->beginTransaction() && $pdo->commit(), fn () => [$pdo->exec('begin'), $pdo->exec('commit')], $pdo->rollBack(...)] as $recover) {
        $pdo->query('select 1');
        $proxy->lose('reply', 1);
        throws(PDOException::class, fn () => @$pdo->exec('begin'));
        throws(PDOException::class, fn () => $pdo->exec('delete from wholes'), 'rollBack()');
        $recover();
        same(2, scalar($pdo, 'select count(*) from wholes'));
    }

    // The BEGIN of beginTransaction() is lost with the first statement.
    $pdo->beginTransaction();
    $proxy->lose('request', 1);
    throws(PDOException::class, fn () => @$pdo->exec('delete from wholes'));
    throws(PDOException::class, fn () => $pdo->exec('delete from wholes'), 'rollBack()');
    same([true, 2], [$pdo->rollBack(), scalar($pdo, 'select count(*) from wholes')]);
});
echo "ok\n";
?>
--EXPECT--
ok
