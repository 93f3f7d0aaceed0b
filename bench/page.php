<?php

// A page of an application that knows nothing of this extension. Its parameters are SOURCE, LOGIN and PASSWORD, and PAGE.
// The "whole" page has set-up SQL, a check of its schema, thirty queries and a transaction. A page that is a number has one query,
// after a first request that has left that many plans. CONTENDER may ask for a persistent connection, or for a pool.

declare(strict_types=1);

function variable(string $name): string
{
    return (string) getenv($name);
}

function option(string $name): int
{
    return (int) constant("PDO::ATTR_POOL_$name");
}

function lookUpRow(PDO $pdo, int $number): int
{
    $statement = $pdo->prepare($number % 3 === 2
        ? "select a.v + $number from bench a join bench b on b.id = a.v join bench c on c.id = b.v where a.id = ?"
        : "select v + $number from bench where id = ?");
    return $statement instanceof PDOStatement && $statement->execute([1 + hrtime(true) % 9973]) ? count($statement->fetchAll()) : 0;
}

[$page, $login] = [variable('PAGE'), array_map(variable(...), ['SOURCE', 'LOGIN', 'PASSWORD'])];
$options = match (variable('CONTENDER')) {
    'persistent' => [PDO::ATTR_PERSISTENT => true],
    'pooled' => [option('ENABLED') => true, option('KEEP') => 1, option('STMT_CACHE_SIZE') => 128],
    default => [],
};
$isFirst = $page !== 'whole' && !file_exists(variable('MARK')) && touch(variable('MARK'));
if ($page === 'empty') {
    return;
}
$pdo = new PDO($login[0], $login[1], $login[2], $options);
if ($page !== 'whole') {
    for ($run = 0; $isFirst && $run < 6 * (int) $page; $run++) {
        lookUpRow($pdo, intdiv($run, 6));
    }
    echo lookUpRow($pdo, 0) === 1 ? '' : 'no row';
    return;
}
$pdo->exec("set names 'utf8'");
$pdo->exec('create table if not exists bench_sessions (id int primary key, seen int)');
$rows = array_sum(array_map(fn (int $number): int => lookUpRow($pdo, $number), range(1, 28)));
$pdo->beginTransaction();
$rows += lookUpRow($pdo, 29);
$statement = $pdo->prepare('update bench_sessions set seen = ? where id = 1');
$rows += (int) ($statement instanceof PDOStatement && $statement->execute([time()]));
$pdo->commit();
echo $rows;
