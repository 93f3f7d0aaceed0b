--TEST--
Every order of destruction is clean
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    foreach ([[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0], []] as $order) {
        $cycle = new stdClass();
        $parts = [$db->pooled(2, [PDO::ATTR_POOL_INIT => fn () => $cycle], 2)];
        $parts[0]->beginTransaction();
        $parts[] = $parts[0]->query($db->series(5));
        $parts[] = $parts[0]->getPool();
        $watched = array_map(WeakReference::create(...), $parts);
        if (!$order) {
            $cycle->pdo = $parts[0];
            $parts = [];
        }
        foreach ($order as $index) {
            unset($parts[$index]);
        }
        unset($cycle);
        gc_collect_cycles();
        same([null, null, null], array_map(fn ($weak) => $weak->get(), $watched), implode(' ', $order));
    }
    $script = '$db = Database::named("%s"); $pdo = $db->pooled(2, cache: 2); $keep = new stdClass(); $keep->self = $keep;
        $keep->rows = [$pdo->query($db->series(5)), $db->pool()->with(fn ($plain) => $plain->query($db->series(5)))];
        $keep->last = new class ($pdo) { function __construct(public $pdo) {} function __destruct() { echo scalar($this->pdo, "select 1"); } };
        spawn(fn () => [$pdo->beginTransaction(), $rows = $pdo->query($db->series(5)), delay(0.3)]); delay(0.1); %s';
    foreach (['', 'exit;'] as $end) {
        same([0, '1'], script(sprintf($script, $db->driver, $end)));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
