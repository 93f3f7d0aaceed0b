<?php

// What one step costs the client, in a task or in stock PHP: CONTENDER CASE DRIVER STEPS. The table is that of fillTable().

declare(strict_types=1);

use Doctrine\DBAL\DriverManager;
use Illuminate\Database\Capsule\Manager;

require __DIR__ . '/../php-tests/support/init.php';

const BY_KEY = 'select v from bench where id = ?';
const ROWS = 1000;

function connectForClient(Database $db, bool $isOurs, bool $emulates = false): PDO
{
    $options = $db->driver === 'sqlite' ? [] : [PDO::ATTR_EMULATE_PREPARES => $emulates];
    /** @var PDO */
    return $isOurs ? $db->pooled(1, $options, 16) : $db->plain($options);
}

function prepared(PDO $pdo, string $sql): PDOStatement
{
    return $pdo->prepare($sql) ?: throw new LogicException('It was not prepared');
}

/** @return Closure(): mixed */
function throughFramework(Database $db, bool $isOurs, string $framework): Closure
{
    require __DIR__ . '/../php-tests/support/Framework.php';
    $pool = ['pool' => ['max' => 1, 'statement_cache' => 16]];
    if ($framework === 'doctrine') {
        /** @var array{driver: 'pdo_pgsql'|'pdo_mysql'} $parameters */
        $parameters = doctrineParameters($db);
        /** @var Doctrine\DBAL\Connection $dbal */
        $dbal = $isOurs ? sharedConnection($db, ['driverOptions' => $pool]) : DriverManager::getConnection($parameters);
        return fn (): mixed => $dbal->fetchOne(BY_KEY, [5]);
    }
    $capsule = $isOurs ? new Async\Bridge\Laravel\Capsule() : new Manager();
    $capsule->addConnection(laravelConnection($db, $isOurs ? $pool : []));
    $capsule->getConnection()->getPdo();
    return fn (): mixed => $capsule->getConnection()->table('bench')->where('id', 5)->value('v');
}

/** @return Closure(): mixed */
function readingLines(string $path): Closure
{
    $stream = fopen($path, 'w+') ?: throw new LogicException("Cannot open $path");
    fwrite($stream, str_repeat("a line of text\n", 100_000));
    rewind($stream);
    return fn (): mixed => fgets($stream);
}

/** @return Closure(): mixed */
function step(Database $db, bool $isOurs, string $case): Closure
{
    if (str_starts_with($case, 'laravel') || str_starts_with($case, 'doctrine')) {
        $query = throughFramework($db, $isOurs, explode(' ', $case)[0]);
        return $isOurs && str_ends_with($case, 'in a new task') ? fn (): mixed => Async\await(Async\spawn($query)) : $query;
    }
    if ($case === 'file' || $case === 'memory') {
        return readingLines($case === 'file' ? (string) scratch() . '/lines' : 'php://memory');
    }
    $pdo = connectForClient($db, $isOurs, $case === 'emulated');
    $many = 'select id, v, id + v, 1 from bench where id <= ' . ROWS;
    $statement = prepared($pdo, str_starts_with($case, 'fetch') ? $many : BY_KEY);
    $long = $case === 'long' ? 'delete from bench where 0 = 1 and (id, v, \'\') in (' . str_repeat("(1234567, 89, 'some text'), ", 3_600) . "(0, 0, ''))" : '';
    return match ($case) {
        'hit', 'emulated' => function () use ($pdo): mixed {
            $statement = prepared($pdo, BY_KEY);
            $statement->execute([5]);
            return $statement->fetch();
        },
        'again' => fn (): array => [$statement->execute([5]), $statement->fetchAll()],
        'bindValue' => fn (): bool => $statement->bindValue(1, 5, PDO::PARAM_INT),
        'fetchAll' => fn (): array => [$statement->execute(), $statement->fetchAll(PDO::FETCH_ASSOC)],
        'fetch' => function () use ($statement): void {
            for ($statement->execute(); $statement->fetch(PDO::FETCH_ASSOC);) {
            }
        },
        'long' => fn (): mixed => $pdo->exec($long),
        default => throw new LogicException("There is no case $case"),
    };
}

[$isOurs, $case, $steps] = [$argv[1] === 'ours', $argv[2], (int) $argv[4]];
$db = $argv[3] === 'sqlite' ? new Database('sqlite', 'sqlite:' . (string) getenv('BENCH_SQLITE')) : Database::named($argv[3]);
$run = function () use ($db, $isOurs, $case, $steps): void {
    for ($step = step($db, $isOurs, $case); $steps > 0; $steps--) {
        $step();
    }
};
$isOurs ? Async\await(Async\spawn($run)) : $run();
