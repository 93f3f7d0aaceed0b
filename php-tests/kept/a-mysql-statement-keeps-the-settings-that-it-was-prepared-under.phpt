--TEST--
A MySQL statement keeps the settings that it was prepared under, also if the cache has to prepare it again
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $changes = ["set sql_mode = 'PIPES_AS_CONCAT'", 'set foreign_key_checks = 0', 'set names utf8mb4', "set time_zone = '+09:00'", 'use mysql', 'set @own = 2'];
    $sql = "select '1' || '0', @@foreign_key_checks, @@time_zone, @own + 0e0 from dual where ? = 1";
    foreach ($changes as $change) {
        foreach ([0, 3] as $evictions) {
            $play = function (PDO $pdo) use ($change, $sql, $evictions) {
                $pdo->exec('set @own = 1');
                $statement = $pdo->prepare($sql);
                $pdo->exec($change);
                array_map(fn (int $number) => $pdo->prepare("select $number"), range(0, $evictions));
                $statement->execute(['1']);
                $rows = [$statement->fetchAll(PDO::FETCH_NUM), outcome($pdo, $sql, '1'), scalar($pdo, 'select database()')];
                // This ends in a reset.
                $pdo->exec("do get_lock('prepared_under', 0)");
                return $rows;
            };
            $expected = $play($db->plain([PDO::ATTR_EMULATE_PREPARES => false]));
            same($expected, $play($db->pooled(1, cache: $evictions ? 2 : 8)), $change);
            array_map(fn () => same($expected, $play($db->kept(1, cache: $evictions ? 2 : 8)), "$change, kept"), [1, 2, 3]);
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
