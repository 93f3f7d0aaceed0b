<?php

// Runs small random programs on the three kinds of PDO, and checks that each task keeps to its own data: FIRST_SEED COUNT [DRIVER ...].
// A seed fixes the options and each task's choices. The order of the tasks also depends on the server, so a failure may need a few runs.

require __DIR__ . '/init.php';

foreach (['Dice', 'Journal', 'Totals', 'Source', 'Ledger', 'Excuses', 'Query', 'Reads', 'Callbacks', 'Writes', 'Actor', 'Program'] as $class) {
    require __DIR__ . "/random/$class.php";
}

if (count($argv) < 3 || !is_numeric($argv[1]) || (int) $argv[2] < 1 || array_diff(array_slice($argv, 3), ['pgsql', 'mysql', 'sqlite'])) {
    fwrite(STDERR, "Usage: php random-programs.php FIRST_SEED COUNT [pgsql] [mysql] [sqlite]\n");
    exit(2);
}

// A trace would keep statements alive, and with them their connections.
ini_set('zend.exception_ignore_args', '1');
// A destructor that ran between a call and errorInfo() would rightly change the answer, so the programs say when to collect.
gc_disable();

$journal = new Journal();
$failures = 0;
Database::each(implode(' ', array_slice($argv, 3)) ?: 'pgsql mysql sqlite', function (Database $db) use ($argv, $journal, &$failures) {
    Query::install($db);
    [$totals, $ledger] = [new Totals(), new Ledger($db)];
    for ($seed = (int) $argv[1]; $seed < $argv[1] + $argv[2]; $seed++) {
        (new Program($db, $seed, $journal, $totals, $ledger))->run();
        gc_collect_cycles();
        $failures += (int) !$journal->end();
    }
    $failures += (int) !$totals->report($db->driver, (int) $argv[2]);
});
if ($failures > 0) {
    echo "$failures failed\n";
    exit(1);
}
echo "all invariants hold\n";
