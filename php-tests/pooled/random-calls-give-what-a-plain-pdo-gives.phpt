--TEST--
Random calls give what a plain pdo gives
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/calls.inc';

Database::all(function (Database $db) {
    for ($seed = 1; $seed <= (slack(1) > 1 ? 2 : 12); $seed++) {
        // A cache makes MySQL prepare natively unless it is told otherwise, so the default options come without one.
        $options = $seed % 4 === 2 ? [] : [PDO::ATTR_EMULATE_PREPARES => $seed % 3 === 0];
        $expected = play($db, $db->plain($options), $seed);
        array_map(fn ($one, $other) => same($one, $other, "seed $seed"), $expected, play($db, $db->pooled(2, $options, $seed % 2 * 3), $seed));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
