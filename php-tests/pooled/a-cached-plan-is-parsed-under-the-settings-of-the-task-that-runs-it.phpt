--TEST--
A cached plan is parsed under the settings of the task that runs it
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $cases = $db->pick([
        ['set local transform_null_equals = on', 'select null::int = null'],
        ['set local array_nulls = off', "select ('{null}'::text[])[1] is null"],
        ["set local datestyle = 'iso, dmy'", "select '01/02/2024'::date"],
        ['set local intervalstyle = sql_standard', "select extract(epoch from '-1 2:03:04'::interval)"],
        ['set local standard_conforming_strings = off', "select length('a\\nb')"],
        ['set transform_null_equals = on', 'select null::int = null'],
    ], [
        ["set sql_mode = 'PIPES_AS_CONCAT'", "select '1' || '0'"],
        ['set names utf8mb4 collate utf8mb4_bin', "select 'a' = 'A'"],
        ['set div_precision_increment = 9', 'select 1 / 3'],
        ['use mysql', 'select database()'],
    ]);
    $db->table('parsed');
    $db->admin()->exec('insert into parsed (v) values (1)');
    foreach ($cases as [$set, $sql]) {
        // Inside a transaction, PostgreSQL uses a kept plan only for a join.
        $sql .= $db->pick(' from parsed a join parsed b on b.id = a.v', '');
        $read = function (PDO $pdo, bool $isSet) use ($set, $sql) {
            $pdo->beginTransaction();
            $isSet && $pdo->exec($set);
            return [warmUp($pdo, $sql), $pdo->commit()];
        };
        [$without, $with] = array_map(fn ($isSet) => $read($db->plain([PDO::ATTR_EMULATE_PREPARES => false]), $isSet), [false, true]);
        holds($without !== $with, "$set matters");
        foreach ([[false, true, false], [true, false, true]] as $order) {
            $pdo = $db->pooled(1, cache: 8);
            array_map(fn ($isSet) => same($isSet ? $with : $without, inTask($read, $pdo, $isSet), $set), $order);
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
