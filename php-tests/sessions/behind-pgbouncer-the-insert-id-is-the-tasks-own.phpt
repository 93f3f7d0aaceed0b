--TEST--
Behind pgbouncer the insert id is the task's own
--FILE--
<?php

use function Async\{mapConcurrent, suspend};

require __DIR__ . '/sessions.inc';

Database::each('pgsql', function (Database $direct) {
    $db = behindPgbouncer($direct);
    foreach (unnamedStatements() as $options) {
        $direct->table('bounced');
        $pdo = $db->pooled(10, $options);
        $ids = mapConcurrent(range(0, 119), function (int $number) use ($pdo) {
            $number % 2 ? add($pdo, 'bounced', $number) : $pdo->exec("insert into bounced (v) values ($number)");
            $number % 3 || suspend();
            $number % 5 || row($pdo, 'select 1');
            return (int) $pdo->lastInsertId();
        }, 10);
        same($direct->column('select id from bounced order by v'), $ids);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
