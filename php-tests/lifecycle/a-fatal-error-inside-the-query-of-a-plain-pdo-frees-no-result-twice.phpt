--TEST--
A fatal error inside the query of a plain PDO frees no result twice
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('pgsql', function (Database $db) {
    [$code, $output] = script('
        $pdo = Database::named("pgsql")->plain();
        spawn(fn () => $pdo->query("select pg_sleep(5)"));
        delay(0.1);
        eval("class Twice {} class Twice {}");
    ');
    same([255, true], [$code, str_contains($output, 'Twice')], $output);
});
echo "ok\n";
?>
--EXPECT--
ok
