<?php

/** After one task has sent $change, the next reads with $probe what a new login reads, from a pooled PDO and from Pool::pdo(). */
function leavesANewSession(Database $db, string $change, string $probe, array $options = [])
{
    $read = fn (PDO $pdo) => $pdo->query($probe)->fetchAll(PDO::FETCH_NUM);
    $expected = $read($db->plain($options));
    [$pdo, $pool] = [$db->pooled(1, $options), $db->pool(1, $options)];
    // A second round shows what only a connection that was reset before gets wrong.
    foreach ([1, 2] as $round) {
        inTask(fn () => $pdo->exec($change));
        same($expected, inTask($read, $pdo), "a pooled PDO, round $round of $change");
        $pool->with(fn (PDO $lent) => $lent->exec($change));
        same($expected, $pool->with($read), "a pool, round $round of $change");
    }
    return $expected;
}
