--TEST--
A warm request pays only for its queries and its COMMIT
--CGI--
--FILE--
<?php

require __DIR__ . '/../support/init.php';

function page(Database $db, PDO $pdo)
{
    $setUp = $db->pick(
        ["SET NAMES 'UTF8';", "set time zone 'Asia/Tokyo'; set statement_timeout = '1min' -- both", "set session characteristics as transaction isolation level repeatable read"],
        ['SET NAMES utf8mb4', "set time_zone = '+09:00'; set @shop = 2 -- both", "set sql_mode = concat(@@sql_mode, ',PIPES_AS_CONCAT')"]
    );
    $seen = [$pdo->exec($setUp[0]), $pdo->exec($setUp[1]), ($statement = $pdo->prepare($setUp[2]))->execute(), $statement->rowCount(), $statement->fetchAll()];
    $seen[] = [$pdo->beginTransaction(), $pdo->inTransaction(), $pdo->exec('update kept_rows set v = v + 1'), $pdo->rollBack()];
    $seen[] = outcome($pdo, $db->pick("select current_setting('timezone'), current_setting('transaction_isolation')", "select @@time_zone, @shop, '1' || '0'"));
    $pdo->exec('create table if not exists kept_rows (id int)');
    $seen[] = [$pdo->beginTransaction(), $pdo->commit(), $pdo->beginTransaction(), $pdo->rollBack(), $pdo->beginTransaction()];
    $statement = $pdo->prepare('select v from kept_rows where id = ?');
    $seen[] = [$statement->execute(['1']), $statement->fetchAll(), $statement->execute(['1']), $statement->fetchAll(), $statement = null];
    return [...$seen, outcome($pdo, 'update kept_rows set v = ?', 5), $pdo->commit(), $pdo->exec('delete from kept_rows where id = 2')];
}

$servers = 0;
Database::servers(function (Database $db) use (&$servers) {
    $servers++;
    $db->table('kept_rows');
    $db->admin()->exec('insert into kept_rows (v) values (5)');
    foreach ([false, true] as $emulates) {
        $options = [PDO::ATTR_EMULATE_PREPARES => $emulates];
        $expected = page($db, $db->plain($options));
        foreach (['plainKept' => [$options], 'kept' => [1, $options]] as $way => $arguments) {
            [$proxy, $proxied] = $db->proxied();
            for ($round = 0; $round < 8; $round++) {
                $trips = $proxy->tripsOf(function () use ($db, $proxied, $way, $arguments, $expected, &$pdo) {
                    same($expected, page($db, $pdo = $proxied->$way(...$arguments)), $way);
                });
                $pdo = null;
                usleep(slack(30_000));
                $round < 4 || same(9, $trips, "$way, emulating: $emulates");
            }
            same(1, $proxy->counts()['connections']);
        }
    }
    $db->driver === 'pgsql' && same(0, scalar($proxied->plainKept(), "select count(*) from pg_prepared_statements where name like 'pdo%'"));
});

ob_start();
phpinfo(INFO_MODULES);
preg_match_all('/Kept (?:connections|statements), (idle|reused|hits)\D+(\d+)/', strip_tags(ob_get_clean()), $rows);
same(['idle', 'reused', 'hits'], $rows[1]);
[$idle, $reused, $hits] = $rows[2];
holds($idle >= 4 && $reused >= 28 * $servers && $hits >= 14 * $servers, "phpinfo() counts $idle, $reused and $hits");
echo "ok\n";
?>
--EXPECT--
ok
