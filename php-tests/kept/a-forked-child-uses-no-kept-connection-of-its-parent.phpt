--TEST--
A forked child uses no kept connection of its parent
--DESCRIPTION--
The child abandons the pool that it has inherited. So valgrind checks accesses here, but not leaks.
--ENV--
VALGRIND_OPTS=--trace-children-skip=* --leak-check=no
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->sessionOf($db->kept());
    $open = $db->kept();
    $sessions = [$db->sessionOf($open), $db->sessionOf($db->kept())];
    $report = scratch() . '/report';
    if (($child = pcntl_fork()) === 0) {
        $open = null;
        file_put_contents($report, json_encode([$db->sessionOf($db->kept()), $db->sessionOf($db->kept())]));
        exit(0);
    }
    pcntl_waitpid($child, $status);
    [$first, $second] = json_decode(file_get_contents($report));
    same([0, $first, false], [$status, $second, in_array($first, $sessions)]);
    same($sessions, [$db->sessionOf($open), $db->sessionOf($db->kept())]);
});
echo "ok\n";
?>
--EXPECT--
ok
