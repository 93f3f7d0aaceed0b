--TEST--
No statement reads or frees the results of another task
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

use Async\Deferred;

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$db->admin()->exec('drop procedure if exists both_of');
$db->admin()->exec("create procedure both_of(name text) begin select concat(name, 1); select concat(name, 2); end");
$rest = function (PDOStatement $statement) {
    for ($seen = []; $statement->nextRowset();) {
        array_push($seen, ...($statement->columnCount() ? $statement->fetchAll(PDO::FETCH_COLUMN) : []));
    }
    return $seen;
};
$meddlings = [fn (&$statement) => same([], $rest($statement)), fn (&$statement) => $statement->closeCursor(), fn (&$statement) => $statement = null];

foreach ([[[], "select 'bob1'; select 'bob2'"], [[], "call both_of('bob')"], [[PDO::ATTR_EMULATE_PREPARES => false], "call both_of('bob')"]] as [$options, $sql]) {
    foreach ([$db->plain($options), $db->pooled(1, $options)] as $pdo) {
        foreach ($meddlings as $meddle) {
            ($own = $pdo->query("select 'alice'"))->fetchAll();
            $bob = spawn(function (Deferred $done) use ($pdo, $sql, $rest, &$isPending) {
                $first = ($statement = $pdo->query($sql))->fetchAll(PDO::FETCH_COLUMN);
                $isPending = true;
                $done->await();
                return [...$first, ...$rest($statement)];
            }, $done = new Deferred());
            for ($isPending = false; !$isPending;) {
                delay(0.001);
            }
            $meddle($own);
            $done->complete(null);
            same(['bob1', 'bob2'], await($bob), $sql);
        }
    }
}
echo "ok\n";
?>
--EXPECT--
ok
