<?php

require __DIR__ . '/../support/init.php';

/** Runs the body in a task for each way in which tasks can share a PDO. */
function onEachPdo(Database $db, callable $body, bool $includesPlain = true)
{
    $makers = [
        'a pool of one' => fn () => $db->pooled(1),
        'a pool with a cache' => fn () => $db->pooled(4, $db->pick([PDO::ATTR_POOL_PIPELINE => 4], [PDO::ATTR_EMULATE_PREPARES => false], []), 16),
    ] + ($includesPlain ? ['a plain PDO' => $db->plain(...)] : []);
    foreach ($makers as $name => $make) {
        try {
            inTask($body, $make());
        } catch (Throwable $failure) {
            throw new AssertionError("on $name", 0, $failure);
        }
    }
}

function onEachPool(Database $db, callable $body)
{
    onEachPdo($db, $body, false);
}

/** Runs the body in that many tasks, one at a time. Each gets its number from 0, and a function that lets the others go on until they call theirs. */
function byTurns(int $count, callable $body)
{
    $turns = array_map(fn () => Async\channel(1), range(1, $count));
    $turns[0]->send(true);
    return concurrently($count, function (int $number) use ($turns, $count, $body) {
        [$own, $next] = [$turns[$number], $turns[($number + 1) % $count]];
        $own->recv();
        $result = $body($number, fn () => [$next->send(true), $own->recv()]);
        $next->send(true);
        return $result;
    });
}

/** Spawns the body now, and returns a function that lets it begin and gives its value. */
function heldBack(callable $body)
{
    $start = new Async\Deferred();
    $task = Async\spawn(fn () => [$start->await(), $body()][1]);
    return fn () => [$start->complete(), $task->await()][1];
}

function row(PDO $pdo, string $sql)
{
    return $pdo->query($sql)->fetchAll(PDO::FETCH_NUM)[0];
}

/** The mark is a setting that takes a positive number on every driver. */
function setMark(PDO $pdo, int $mark)
{
    $pdo->exec(['pgsql' => 'set app.mark', 'mysql' => 'set @mark', 'sqlite' => 'pragma cache_size'][$pdo->getAttribute(PDO::ATTR_DRIVER_NAME)] . " = $mark");
}

/** An expression for the mark, which is 0 until it is set. */
function markSql(PDO $pdo)
{
    return [
        'pgsql' => "coalesce(nullif(current_setting('app.mark', true), ''), '0')::int",
        'mysql' => 'cast(coalesce(@mark, 0) as signed)',
        'sqlite' => '(select max(cache_size, 0) from pragma_cache_size)',
    ][$pdo->getAttribute(PDO::ATTR_DRIVER_NAME)];
}

function markOf(PDO $pdo)
{
    return row($pdo, 'select ' . markSql($pdo))[0];
}

function add(PDO $pdo, string $table, int $value)
{
    $pdo->prepare("insert into $table (v) values (?)")->execute([$value]);
}

function valuesIn(PDO $pdo, string $table)
{
    return $pdo->query("select v from $table order by v")->fetchAll(PDO::FETCH_COLUMN);
}

/** Makes a schema, or on MySQL a database, and runs the SQL. It goes when the test ends, so that its stored code concerns no other test. */
function schema(Database $db, string $name, string ...$statements)
{
    $drop = "drop schema if exists $name" . $db->pick(' cascade', '');
    array_map($db->admin()->exec(...), [$drop, "create schema $name", ...$statements]);
    atEnd(fn () => $db->admin()->exec($drop));
}

/** Runs the SQL in another process. A definition that this process makes would have its pools read the catalogue again. */
function elsewhere(Database $db, string $sql)
{
    $code = '(new PDO(...array_slice($argv, 2)))->exec($argv[1]);';
    same([0, ''], run([PHP_BINARY, '-r', $code, '--', $sql, $db->dsn, $db->user, $db->password]), $sql);
}

/** Makes a role that goes when the test ends, after the schemas that are made later. */
function role(Database $db, string $name)
{
    array_map($db->admin()->exec(...), ["drop role if exists $name", "create role $name"]);
    atEnd(fn () => $db->admin()->exec("drop role if exists $name"));
}

/** The tests' PostgreSQL behind a PgBouncer in transaction mode, which has three connections to it. */
function behindPgbouncer(Database $db)
{
    file_put_contents(($folder = scratch()) . '/port', $db->port());
    $port = privateServer('pgbouncer', $folder)[1]['TEST_PGBOUNCER_PORT'];
    return new Database('pgsql', "pgsql:host=127.0.0.1;port=$port;dbname=transaction;sslmode=disable", $db->user, $db->password);
}

/** The two ways to run statements that every version of PgBouncer can pass on. */
function unnamedStatements()
{
    return [[constant(class_exists('Pdo\Pgsql') ? 'Pdo\Pgsql::ATTR_DISABLE_PREPARES' : 'PDO::PGSQL_ATTR_DISABLE_PREPARES') => true], [PDO::ATTR_EMULATE_PREPARES => true]];
}
