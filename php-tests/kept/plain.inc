<?php

require __DIR__ . '/../support/init.php';

const CHANGES = [
    PDO::ATTR_CASE => PDO::CASE_UPPER, PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT, PDO::ATTR_ORACLE_NULLS => PDO::NULL_TO_STRING,
    PDO::ATTR_DEFAULT_FETCH_MODE => PDO::FETCH_OBJ, PDO::ATTR_STATEMENT_CLASS => [OwnStatement::class], PDO::ATTR_STRINGIFY_FETCHES => true,
];

class OwnStatement extends PDOStatement
{
    protected function __construct(public $pdo = null)
    {
    }
}

function failureOf(Closure $body)
{
    try {
        $body();
    } catch (Throwable $error) {
        return [$error::class, $error->getMessage(), $error->getCode(), $error->errorInfo ?? null, $error->getTrace()[0]['function'], $error->getTrace()[0]['line'] ?? 0];
    }
}

/** Runs it without the setting, and then three times with it. */
function sameWithTheSetting(Closure $body)
{
    $expected = $body();
    ini_set('async_pool.keep_pdo', 1);
    same([$expected, $expected, $expected], [$body(), $body(), $body()]);
    ini_set('async_pool.keep_pdo', 0);
}

/** What a script can see of the PDO. */
function viewOf(PDO $pdo)
{
    $before = [$pdo->errorCode(), $pdo->errorInfo(), $pdo->inTransaction(), $pdo->getPool()];
    $attributes = [PDO::ATTR_PERSISTENT, PDO::ATTR_CASE, PDO::ATTR_ERRMODE, PDO::ATTR_EMULATE_PREPARES, PDO::ATTR_STATEMENT_CLASS];
    $statement = $pdo->query('select 1 as a, null as b');
    return json_encode([$before, array_map($pdo->getAttribute(...), $attributes), $statement::class, $statement->fetchAll(), failureOf($pdo->lastInsertId(...))]);
}
