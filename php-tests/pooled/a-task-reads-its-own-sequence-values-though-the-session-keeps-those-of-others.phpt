--TEST--
A task reads its own sequence values though the session keeps those of others
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->admin()->exec('drop table if exists wide, narrow; create table wide (id int generated always as identity (cache 100)); create table narrow (id serial)');
[$pdo, $pool] = [$db->pooled(1), $db->pool(1)];
foreach ([fn ($body) => inTask($body, $pdo), $pool->with(...)] as $using) {
    $db->admin()->exec('truncate wide, narrow restart identity');
    $using(fn (PDO $pdo) => $pdo->exec('insert into wide default values'));
    // The new id has the same value as the earlier task's.
    same(['1', '1', 1, 1], $using(fn (PDO $pdo) => $pdo->beginTransaction() && $pdo->exec('insert into narrow default values') ? [
        $pdo->lastInsertId(),
        $pdo->lastInsertId('narrow_id_seq'),
        scalar($pdo, "select currval('narrow_id_seq'::regclass)"),
        [scalar($pdo, "select currval(pg_get_serial_sequence('narrow', 'id'))"), $pdo->commit()][0],
    ] : null));
    same('2', $using(fn (PDO $pdo) => $pdo->exec('insert into wide default values') ? $pdo->lastInsertId() : null));
    $using(fn (PDO $pdo) => [$pdo->exec('delete from narrow'), throws(PDOException::class, $pdo->lastInsertId(...), 'lastval')]);
}
$db->admin()->exec('drop table wide');
echo "ok\n";
?>
--EXPECT--
ok
