<?php

// Checks that a spawned function finds what it would find if it were called, on random trees of functions: FIRST_SEED COUNT [DRIVER ...].
// A seed fixes the trees, and the kind and the options of the PDO. TREES_WITHOUT can name kinds of step to leave out, such as "stored savepoint".

require __DIR__ . '/init.php';
require __DIR__ . '/random/Dice.php';

foreach (['Settings', 'Grower', 'Walk', 'SpawningWalk', 'CallingWalk', 'Forest'] as $class) {
    require __DIR__ . "/trees/$class.php";
}

if (count($argv) < 3 || !is_numeric($argv[1]) || (int) $argv[2] < 1 || array_diff(array_slice($argv, 3), ['pgsql', 'mysql', 'sqlite'])) {
    fwrite(STDERR, "Usage: php random-trees.php FIRST_SEED COUNT [pgsql] [mysql] [sqlite]\n");
    exit(2);
}

$failures = 0;
Database::each(implode(' ', array_slice($argv, 3)) ?: 'pgsql mysql sqlite', function (Database $db) use ($argv, &$failures) {
    $forest = new Forest($db, explode(' ', (string) getenv('TREES_WITHOUT')));
    // Pruning the trees of a failure takes seconds, and further failures mostly have the same cause.
    for ([$seed, $most] = [(int) $argv[1], $failures + 3]; $seed < $argv[1] + $argv[2] && $failures < $most; $seed++) {
        $failures += (int) !$forest->check($seed);
    }
    $forest->uninstall();
});
if ($failures > 0) {
    echo "$failures failed\n";
    exit(1);
}
echo "spawning gives what calling gives\n";
