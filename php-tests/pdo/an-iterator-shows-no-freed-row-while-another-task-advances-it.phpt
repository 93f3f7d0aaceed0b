--TEST--
An iterator shows no freed row while another task advances it
--FILE--
<?php

use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::each('pgsql', function (Database $db) {
    foreach ([$db->plain(), $db->pooled()] as $pdo) {
        $rows = $pdo->prepare("select 'row ' || n as v from ({$db->series(20)}) s", [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]);
        $rows->execute();
        ($iterator = $rows->getIterator())->rewind();
        $stepper = spawn(fn () => array_map(fn () => $iterator->next(), range(1, 10)));
        for (suspend(); !$stepper->isDone(); suspend()) {
            $lookalike = ['v' => str_repeat('z', 5)];
            same([true, 'row'], [$iterator->valid(), substr($iterator->current()['v'], 0, 3)]);
        }
        same('row 11', $iterator->current()['v']);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
