--TEST--
The errors of libxml are their task's
--EXTENSIONS--
dom
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$parse = function (string $xml) {
    (new DOMDocument())->loadXML($xml);
    suspend();
    $found = [count(libxml_get_errors()), libxml_get_last_error() !== false];
    libxml_clear_errors();
    same([[], false], [libxml_get_errors(), libxml_get_last_error()]);
    return $found;
};
$collecting = function (string $xml) use ($parse) {
    same(false, $former = libxml_use_internal_errors(true));
    suspend();
    return [inTask($parse, '<a>'), $parse($xml), libxml_use_internal_errors($former)][1];
};
$loud = fn () => [suspend(), count(warnings(fn () => (new DOMDocument())->loadXML('<a>')))][1];
same([[1, true], [0, false], 1], awaitAll(spawn($collecting, '<a>'), spawn($collecting, '<a/>'), spawn($loud)));
same(false, libxml_use_internal_errors(true));
inTask(fn () => (new DOMDocument())->loadXML('<a>'));
same([[1, true], [0, false]], awaitAll(spawn($parse, '<a>'), spawn($parse, '<a/>')));
echo "ok\n";
?>
--EXPECT--
ok
