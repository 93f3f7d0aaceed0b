<?php

// The reference for random-trees.php: DRIVER DSN. It reads a list of trees from each line, and answers with what calling them gives.

require __DIR__ . '/../init.php';
require __DIR__ . '/Settings.php';
require __DIR__ . '/Walk.php';
require __DIR__ . '/CallingWalk.php';

same(false, extension_loaded('async_pool'), 'the extension is loaded');
$db = Database::named($argv[1]);
$db->dsn = $argv[2];
[$pdo, $settings] = [$db->plain(), new Settings($db)];
while ($line = fgets(STDIN)) {
    $trees = json_decode($line, true);
    $seen = array_map(fn ($tree, $number) => (new CallingWalk($db, $pdo, $settings, $number))->run($tree), $trees, array_keys($trees));
    echo json_encode([...$seen, CallingWalk::harvest($db)]), "\n";
}
