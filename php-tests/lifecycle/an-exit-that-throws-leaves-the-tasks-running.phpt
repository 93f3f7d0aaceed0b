--TEST--
An exit that throws leaves the tasks running
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$start = 'set_error_handler(fn ($level, $message) => throw new ErrorException($message));
    $task = spawn(fn () => delay(0.01) ?? print "task ");
    suspend();';
$attempts = 'try { exit(new stdClass()); } catch (Throwable) { echo "caught "; }
    try { exit([1]); } catch (Throwable) { echo "caught "; }
    try { exit($undefined); } catch (Throwable) { echo "caught "; }';
[$code, $output] = script("$start $attempts await(\$task); echo 'end';");
// Before 8.4, PHP prints the array's name in spite of the exception.
same([0, 'caught caught caught task end'], [$code, str_replace('Array', '', $output)]);
same([0, 'text'], script("$start exit(new class { function __toString() { return 'text'; } });"));
echo "ok\n";
?>
--EXPECT--
ok
