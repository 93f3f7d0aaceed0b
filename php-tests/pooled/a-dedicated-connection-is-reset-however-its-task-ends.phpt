--TEST--
A dedicated connection is reset however its task ends
--FILE--
<?php

use function Async\await;
use function Async\await_all;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->admin()->exec($db->pick(
        "create or replace function remember(word text) returns int language plpgsql as $$ begin perform set_config('app.word', word, false); return 1; end $$;
            create or replace function recall() returns text language sql as $$ select nullif(current_setting('app.word', true), '') $$",
        'drop function if exists remember; create function remember(word text) returns int deterministic begin set @word = word; return 1; end;
            drop function if exists recall; create function recall() returns text deterministic return @word'
    ));
    $ends = [fn () => null, fn () => throw new DomainException(), fn () => [Async\Task::current()->cancel(), delay(1)]];
    foreach ([0, 8] as $cache) {
        $pdo = $db->pooled(1, [PDO::ATTR_POOL_DEDICATED => true], $cache);
        foreach ($ends as $end) {
            $owner = spawn(function () use ($pdo, $end, &$recalled) {
                scalar($pdo, "select remember('mine')");
                delay(0.005);
                $recalled = scalar($pdo, 'select recall()');
                $end();
            });
            $next = spawn(scalar(...), $pdo, 'select recall()');
            await_all([$owner, $next]);
            same(['mine', null], [$recalled, await($next)]);
        }
        same('1 0 0 1 0', stats($pdo->getPool()));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
