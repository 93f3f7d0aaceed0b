--TEST--
Random calls give under keep_pdo what they give without
--CGI--
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../pooled/calls.inc';

Database::servers(function (Database $db) {
    $sessions = [];
    for ($seed = 1; $seed <= (slack(1) > 1 ? 3 : 18); $seed++) {
        $options = $seed % 3 === 0 ? [] : [PDO::ATTR_EMULATE_PREPARES => $seed % 3 === 1];
        $request = function (PDO $pdo) use ($db, $seed, &$sessions) {
            $log = play($db, $pdo, $seed);
            $sessions[] = $db->sessionOf($pdo);
            return $log;
        };
        // The later ones run in a task.
        $run = fn (PDO $pdo) => $seed > 12 ? inTask($request, $pdo) : $request($pdo);
        array_map(fn ($one, $other) => same($one, $other, "seed $seed"), $run($db->plain($options)), $run($db->plainKept($options)));
    }
    same(count($sessions) / 2 + 3, count(array_unique($sessions)), 'one kept session for each list of options');
});
echo "ok\n";
?>
--EXPECT--
ok
