<?php

function clickhouseConfig(array $config = [])
{
    $url = parse_url(setting('CLICKHOUSE_URL'));
    return $config + ['host' => $url['host'], 'port' => $url['port'] ?? 8123, 'user' => $url['user'] ?? null, 'password' => $url['pass'] ?? null];
}

function clickhouse(array $config = [])
{
    return new Async\ClickHouse\Client(clickhouseConfig($config));
}

/** A proxy, and a client that goes through it. */
function proxiedClickhouse()
{
    return [$proxy = new Proxy(clickhouseConfig()['port']), clickhouse(['port' => $proxy->port])];
}

function clickhouseTable(string $name, string $columns)
{
    clickhouse()->query("create or replace table $name ($columns) engine = Memory");
}

function runningOnClickhouse(string $text)
{
    return clickhouse()->query('select count() from system.processes where query like {text:String} and query_id != queryID()', ['text' => "%$text%"])->fetchOne();
}

/** Text that differs for any two values, also by a nanosecond. */
function described($value)
{
    $values = [$value];
    array_walk_recursive($values, function (&$one) {
        $one = $one instanceof DateTimeInterface ? [get_class($one) => $one->format('c u'), $one instanceof Async\ClickHouse\PreciseDateTime ? $one->getNanosecond() : 0] : $one;
    });
    return var_export($values[0], true);
}
