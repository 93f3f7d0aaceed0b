--TEST--
A reply that is cut or interrupted at any byte fails only its call
--DESCRIPTION--
The leak check leaves out what mysqli allocates, because mysqlnd never frees a statement whose closing it cannot send.
--ENV--
VALGRIND_OPTS=--trace-children-skip=* --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite --num-callers=30 --suppressions=php-tests/support/valgrind.supp --suppressions=php-tests/support/valgrind-mysqli.supp
--FILE--
<?php

use Async\CancelledException;

use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/clients.php';

Database::servers(function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $sql = "select 'whole' as a, 2 as b union all select 'rest', 3";
    eachClient($proxied, function (Closure $connect, string $name) use ($proxy, $sql) {
        $cases = [[0, 'cutAfter', false], [1, 'cutAfter', false], [1, 'hangAfter', false]];
        // The reply to a look-up of stored code grows with the database, so it is cut in growing steps.
        $lookUps = $name === 'plain' ? [[0, 'cutAfter', true], [1, 'hangAfter', true]] : [];
        foreach ($name === 'lease' ? [] : [...$cases, ...$lookUps] as [$way, $fault, $looksUp]) {
            for ($bytes = 1, $wasCut = true; $wasCut; $bytes += (slack(1) > 1 ? 23 : 1) + ($looksUp ? intdiv($bytes, 8) : 0)) {
                $client = $connect();
                $looksUp ? $client[0]('select 1') : share($client[0]);
                $proxy->$fault($bytes);
                $task = spawn(fn () => @$client[$way]($sql));
                while (!$task->isDone() && $proxy->counts()['isArmed']) {
                    suspend();
                }
                $fault === 'hangAfter' && [delay(0.001), $task->cancel()];
                [$outcome, $wasCut] = [$task->join(), !$proxy->disarm()];
                $isExpected = $outcome->error instanceof ($fault === 'hangAfter' ? CancelledException::class : Exception::class);
                holds($outcome->ok ? $outcome->value === 'whole' : $isExpected, "$fault $bytes: $outcome->error");
                $client = $task = $outcome = null;
            }
            holds($bytes > 50, "a reply of $bytes bytes");
        }
        same('whole', $connect()[1]($sql));
    });
});
echo "ok\n";
?>
--EXPECT--
ok
