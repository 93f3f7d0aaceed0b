<?php

/**
 * Each way to reach the database, as a function that connects. It returns two functions: one runs SQL as it is, and the other prepares
 * it first. Both return the first value, if there is one.
 */
function clients(Database $db)
{
    $ofPdo = fn (PDO $pdo) => [
        fn (string $sql) => str_starts_with($sql, 'select') ? scalar($pdo, $sql) : $pdo->exec($sql),
        fn (string $sql) => ($statement = $pdo->prepare($sql))->execute() && $statement->columnCount() ? $statement->fetchColumn() : null,
    ];
    $all = [
        'pooled' => fn () => $ofPdo($db->pooled(1)),
        'cached' => fn () => $ofPdo($db->pooled(1, cache: 8)),
        'lease' => fn () => $ofPdo(($pool = $db->pool(1))->acquire()) + [2 => $pool],
        'plain' => fn () => $ofPdo($db->plain()),
    ];
    if ($db->driver === 'mysql' && extension_loaded('mysqli')) {
        $all['mysqli'] = function () use ($db) {
            $link = new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
            $first = fn ($result) => is_object($result) ? $result->fetch_column() : null;
            return [fn (string $sql) => $first($link->query($sql)), fn (string $sql) => ($statement = $link->prepare($sql))->execute() ? $first($statement->get_result()) : null];
        };
    } elseif ($db->driver === 'pgsql' && extension_loaded('pgsql')) {
        $all['pg_*'] = function () use ($db) {
            $link = pg_connect(strtr(substr($db->dsn, strlen('pgsql:')), ';', ' ') . " user=$db->user password=$db->password", PGSQL_CONNECT_FORCE_NEW);
            $first = fn ($result) => pg_num_rows($result ?: throw new RuntimeException(pg_last_error($link))) ? pg_fetch_result($result, 0, 0) : null;
            return [fn (string $sql) => $first(@pg_query($link, $sql)), fn (string $sql) => $first(@pg_prepare($link, '', $sql) ? @pg_execute($link, '', []) : false)];
        };
    }
    return $all;
}

/** The test gets the function that connects, and the client's name. */
function eachClient(Database $db, callable $test)
{
    foreach (clients($db) as $name => $connect) {
        try {
            $test($connect, $name);
        } catch (Throwable $failure) {
            throw new AssertionError("with $name", 0, $failure);
        }
    }
}

/** Lets two tasks use a client. A PDO then looks the stored code up, so its next statement waits for nothing but its own answer. */
function share(Closure $run)
{
    $run('select 1');
    Async\await(Async\spawn($run, 'select 1'));
}

function inDoubt(callable $write)
{
    same('08007', throws(PDOException::class, $write, 'The outcome of this write is unknown')->getCode());
}
