<?php

function mysqliLink(?Database $db = null)
{
    $db ??= Database::named('mysql');
    return new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
}

function pgLink(?Database $db = null)
{
    $db ??= Database::named('pgsql');
    return pg_connect(strtr(substr($db->dsn, strlen('pgsql:')), ';', ' ') . " user=$db->user password=$db->password", PGSQL_CONNECT_FORCE_NEW);
}

function linkTo(Database $db)
{
    return $db->driver === 'mysql' ? mysqliLink($db) : pgLink($db);
}

/** Runs SQL on either kind of link, and returns the first value if there is one. */
function ask(object $link, string $sql)
{
    if ($link instanceof mysqli) {
        return is_object($result = $link->query($sql)) ? $result->fetch_column() : null;
    }
    $result = @pg_query($link, $sql) ?: throw new RuntimeException(pg_last_error($link));
    return pg_num_rows($result) ? pg_fetch_result($result, 0, 0) : null;
}
