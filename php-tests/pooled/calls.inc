<?php

/** Makes random calls of a PDO and its statements, and returns what each gave. */
function play(Database $db, PDO $pdo, int $seed)
{
    $db->table('played', 'v int unique, t varchar(20)');
    $random = new Random\Randomizer(new Random\Engine\Mt19937($seed));
    $pick = fn (...$choices) => $choices[$random->getInt(0, count($choices) - 1)];
    $texts = [
        'select * from played order by id', 'select v, t from played where v > ? order by id', 'select count(*) from played where t = :t',
        'insert into played (v, t) values (?, ?)', 'insert into played (v) values (7)', 'update played set t = :t where v < :v',
        'delete from played where v = ?', 'select nothing', 'select ?, :mixed',
    ];
    [$statements, $log] = [[$pdo->prepare($texts[0]), $pdo->prepare($texts[1])], []];
    for ($step = 0; $step < 400; $step++) {
        [$slot, $sql, $number] = [$pick(0, 1), $pick(...$texts), $random->getInt(1, 25)];
        $values = $pick([$number], [$number, "t'$number"], ['t' => "t'$number"], ['t' => null, 'v' => $number], null);
        $statement = $statements[$slot];
        // Given two errors, too few values and an aborted transaction, PostgreSQL reports the first only for a cached plan.
        if ($db->driver === 'pgsql' && $pdo->inTransaction()) {
            $values = array_fill(0, preg_match_all('/[?:]/', $statement->queryString), $number);
        }
        $keep = function ($made) use (&$statements, $slot) {
            return $made && $statements[$slot] = $made;
        };
        $execute = fn () => [$statement->execute($values), $statement->rowCount(), $statement->columnCount(), $statement->errorCode()];
        $call = $pick(
            fn () => $keep($pdo->prepare($sql)),
            fn () => $keep($pdo->prepare($sql)),
            fn () => $keep($pdo->query($pick($texts[0], $texts[4], $texts[7]))),
            $execute,
            $execute,
            $execute,
            fn () => $statement->errorCode() === '00000' ? $statement->fetch($pick(PDO::FETCH_ASSOC, PDO::FETCH_NUM, PDO::FETCH_BOTH)) : null,
            fn () => $statement->errorCode() === '00000' ? $statement->fetchAll() : null,
            fn () => $statement->closeCursor(),
            fn () => $pdo->exec($pick("insert into played (v) values ($number)", "update played set t = 'x'", 'nonsense')),
            fn () => $pdo->{$pick('beginTransaction', 'commit', 'rollBack', 'rollBack', 'inTransaction')}(),
            fn () => [$pdo->lastInsertId(), $pdo->quote("o'$number")],
            fn () => [$pdo->errorCode(), $pdo->errorInfo()[0]],
            fn () => $pdo->setAttribute(...$pick([PDO::ATTR_ERRMODE, $pick(0, 1, 2)], [PDO::ATTR_STRINGIFY_FETCHES, $pick(true, false)])),
            fn () => Async\suspend()
        );
        $warned = warnings(function () use ($call, &$result) {
            try {
                $result = $call();
            } catch (PDOException $error) {
                $result = $error->getMessage();
            }
        });
        // A stock SQLite statement that has failed fails again with error 21. A pooled one works.
        $db->driver === 'sqlite' && !in_array($statement->errorCode(), [null, '00000']) && $statements[$slot] = $pdo->prepare($texts[0]);
        // To its own error, stock PDO adds an earlier one of the statement. Only Oracle's MySQL refuses these updates, and so has one.
        $warned = preg_replace('/(?<=Invalid parameter number): 1292 Truncated .*/', '', $warned);
        $log[] = preg_replace('/statement \S+ requires/', 'statement requires', json_encode([$step, $statement->queryString, $result, $warned]));
        unset($statement, $execute, $call);
    }
    $pdo->inTransaction() && $pdo->rollBack();
    return $log;
}
