--TEST--
A task inside a fiber never runs on after the end
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$task = 'spawn(fn () => (new Fiber(function () {
    try { delay(20); } finally { file_put_contents("php://stderr", "ran on"); }
}))->start()); suspend();';
same([3, ''], script("register_shutdown_function(function () { $task exit(3); });"));

// PHP stops the script when nobody reads its output any more.
$command = implode(' ', array_map(escapeshellarg(...), phpCommand("$task while (true) { echo \"line\\n\"; delay(0.01); }")));
same([0, "line\n"], run(['sh', '-c', "$command | head -1"]));
echo "ok\n";
?>
--EXPECT--
ok
