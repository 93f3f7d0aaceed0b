<?php

// One request under FPM, with ten different prepared queries. Its parameters are CONTENDER, QUERIES, SOURCE, LOGIN and PASSWORD.

declare(strict_types=1);

function parameter(string $name): string
{
    return (string) getenv($name);
}

function connect(string $contender): PDO
{
    $options = [PDO::ATTR_EMULATE_PREPARES => $contender === 'emulated', PDO::ATTR_PERSISTENT => $contender === 'emulated' || $contender === 'native'];
    if (in_array($contender, ['ours', 'tasks', 'pipelined'], true)) {
        $sizes = $contender === 'pipelined' ? ['MAX' => 1, 'KEEP' => 1, 'PIPELINE' => 10] : ['MAX' => 5, 'KEEP' => 5];
        foreach (['ENABLED' => true, 'STMT_CACHE_SIZE' => 64, ...$sizes] as $name => $value) {
            $options[(int) constant("PDO::ATTR_POOL_$name")] = $value;
        }
    }
    return new PDO(parameter('SOURCE'), parameter('LOGIN'), parameter('PASSWORD'), $options);
}

$pdo = connect(parameter('CONTENDER'));
$joins = parameter('QUERIES') === 'join'
    ? 'join bench b on b.id = a.v join bench c on c.id = b.v join bench d on d.id = c.v join bench e on e.id = d.v'
    : '';
$lookUp = function (int $number) use ($pdo, $joins): int {
    $statement = $pdo->prepare("select a.v + $number from bench a $joins where a.id = ?");
    return $statement instanceof PDOStatement && $statement->execute([mt_rand(1, 10_000)]) ? count($statement->fetchAll()) : 0;
};
$rows = in_array(parameter('CONTENDER'), ['tasks', 'pipelined'], true)
    ? Async\awaitAll(...array_map(fn (int $number): Async\Task => Async\spawn($lookUp, $number), range(1, 10)))
    : array_map($lookUp, range(1, 10));
echo count(array_filter($rows));
