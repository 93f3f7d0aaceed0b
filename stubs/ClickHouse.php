<?php

// For editors and static analysers.

namespace Async\ClickHouse;

final class Client
{
    /**
     * @param array{
     *     host?: string, hosts?: list<string>, port?: int, database?: string, user?: string, password?: string, tls?: bool, tls_verify?: bool,
     *     tls_ca?: string, compression?: bool|'lz4'|'none', settings?: array<string, scalar>, pool?: array{max?: int}
     * } $config
     */
    public function __construct(#[\SensitiveParameter] array $config = [])
    {
    }

    /**
     * @param array<string, mixed> $params the values of the SQL's {name:Type}
     * @param array{settings?: array<string, scalar>} $options
     */
    public function query(string $sql, array $params = [], array $options = []): Result
    {
    }

    /**
     * @param list<string> $columns
     * @param iterable<array<mixed>> $rows each a list, or with the columns for keys
     * @param array{settings?: array<string, scalar>} $options
     */
    public function insert(string $table, array $columns, iterable $rows, array $options = []): void
    {
    }

    /**
     * @param list<string> $columns
     * @param array{settings?: array<string, scalar>, max_rows?: int} $options
     */
    public function insertBatch(string $table, array $columns, array $options = []): Batch
    {
    }

    /** @return \Async\Pool<Connection> */
    public function getPool(): \Async\Pool
    {
    }
}

/** @implements \IteratorAggregate<int, array<string, mixed>> */
final class Result implements \IteratorAggregate
{
    /** @return array<string, mixed>|null */
    public function fetch(): ?array
    {
    }

    /** @return list<array<string, mixed>> */
    public function fetchAll(): array
    {
    }

    /** The first value of the next row, or null. The other rows are dropped. */
    public function fetchOne(): mixed
    {
    }

    /**
     * The row of WITH TOTALS, once the rows have been read. It is null if the query has no such clause.
     *
     * @return array<string, mixed>|null
     */
    public function totals(): ?array
    {
    }

    /** @return array{read_rows: ?int, read_bytes: ?int, written_rows: ?int, written_bytes: ?int, complete: bool} */
    public function summary(): array
    {
    }

    public function getIterator(): \Iterator
    {
    }
}

final class Batch implements \Countable
{
    /** @param array<mixed> $row a list, or with the columns for keys */
    public function append(array $row): void
    {
    }

    public function flush(): void
    {
    }

    /** The rows that are not flushed yet. */
    public function count(): int
    {
    }
}

/** A time that has digits beyond the microsecond. It takes them along into a parameter or an insert. */
class PreciseDateTime extends \DateTimeImmutable
{
    /** The fraction of its second, from 0 to 999999999. */
    public function getNanosecond(): int
    {
    }
}

/** Holding one only reserves capacity. */
final class Connection
{
}

class ClickHouseException extends \RuntimeException
{
}

class ConnectionException extends ClickHouseException
{
}

/** getCode() is the server's code. */
class ServerException extends ClickHouseException
{
}

class ProtocolException extends ClickHouseException
{
}
