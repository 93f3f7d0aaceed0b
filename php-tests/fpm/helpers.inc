<?php

const STATES = ['idle', 'transaction', 'query', 'rows', 'lock'];
const CLEAN = '[[false,[[null,null,0]],[[0]]],[false,[[null,null,0]],[[0]]]]';

function makeKeptTable(Database $db)
{
    $db->table('kept_fpm');
    $db->admin()->exec('insert into kept_fpm (v) values (0)');
}

/** Another connection gets every lock that a request may have had, though no later request has come. */
function locksAreFree(Database $db, string $what)
{
    $admin = $db->admin();
    $admin->exec($db->pick("set lock_timeout = '10s'", 'set innodb_lock_wait_timeout = 10'));
    within(2.0, function () use ($db, $admin, $what) {
        same([0], $db->column('select v from kept_fpm for update'), $what);
        $admin->query($db->pick('select pg_advisory_lock(4713), pg_advisory_unlock(4713)', "select get_lock('kept_fpm', 10), release_lock('kept_fpm')"));
    });
}

function endsCleanlyUnderFpm(array $endings)
{
    $fpm = new Fpm(1, ['async_pool.keep_pdo' => 1]);
    $workers = $fpm->workers();
    $texts = ['exception' => 'Uncaught DomainException', 'memory' => 'Allowed memory size', 'time' => 'Maximum execution time'];
    Database::servers(function (Database $db) use ($fpm, $endings, $texts) {
        makeKeptTable($db);
        foreach ($endings as $ending) {
            foreach (['pooled', 'leased', 'plain'] as $way) {
                foreach (STATES as $state) {
                    [$what, $common] = ["$way, $ending in state $state", ['DRIVER' => $db->driver, 'WAY' => $way]];
                    $request = [__DIR__ . '/request.inc', $common + ['STATE' => $state, 'ENDING' => $ending]];
                    if ($ending === 'hangup') {
                        $client = $fpm->send(...$request);
                        holds(str_contains(stream_get_contents($client, 500), 'ending'), $what);
                        fclose($client);
                    } else {
                        $output = $fpm->request(...$request);
                        holds(isset($texts[$ending]) ? str_starts_with($output, 'ending') && str_contains($output, $texts[$ending]) : $output === 'ending ', "$what: $output");
                    }
                    locksAreFree($db, $what);
                    same(CLEAN, $fpm->request($request[0], $common), $what);
                }
            }
        }
    });
    same($workers, $fpm->workers(), file_get_contents("$fpm->folder/log"));
}

/** The outcome of the SQL in a request, and the session that has run it. */
function ask(Fpm $fpm, Database $db, string $sql, array $parameters = [])
{
    $output = $fpm->request(__DIR__ . '/query.inc', $parameters + ['DSN' => $db->dsn, 'LOGIN' => $db->user, 'PASSWORD' => $db->password, 'SQL' => $sql]);
    return json_decode($output) ?? [$output, null];
}
