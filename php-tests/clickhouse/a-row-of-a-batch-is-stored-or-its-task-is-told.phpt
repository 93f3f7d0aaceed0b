--TEST--
A row of a batch is stored, or its task is told
--FILE--
<?php

use Async\CancelledException;
use Async\ClickHouse\ClickHouseException;
use Async\ClickHouse\ConnectionException;

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

[$proxy, $client] = proxiedClickhouse();
$stored = fn () => array_column(clickhouse()->query('select n from owed order by n')->fetchAll(), 'n');
$batchOf = function (array $options = [], string $more = '') use ($client) {
    clickhouseTable('owed', "n UInt8$more");
    return $client->insertBatch('owed', ['n'], $options + ['settings' => ['async_insert' => 0]]);
};

// The task that carries them is cancelled.
$batch = $batchOf(['max_rows' => 2], ', slow UInt8 default sleepEachRow(0.4) + n');
inTask($batch->append(...), [1]);
$other = spawn(fn () => [$batch->append([2]), delay(100)]);
eventually(fn () => runningOnClickhouse('INSERT INTO%owed') > 0);
$other->cancel();
throws(CancelledException::class, fn () => await($other));
same([1, 2], $stored());

// Another's flush drops them, and each owner hears of that once, at its next call.
$batch = $batchOf();
$batch->append([1]);
$late = spawn(fn () => [$batch->append([2]), delay(slack(0.3)), throws(ClickHouseException::class, fn () => $batch->append([3]), 'dropped 1 rows'), $batch->flush()]);
$silent = spawn(fn () => [$batch->append([4]), $batch->append([5]), delay(slack(0.3))]);
$proxy->loseReplyTo('INSERT');
inTask(fn () => throws(ConnectionException::class, $batch->flush(...)));
throws(ClickHouseException::class, $batch->flush(...), 'The outcome of the insert is unknown');
await($late);
await($silent);
throws(ClickHouseException::class, $batch->flush(...), 'dropped 2 rows');
$batch->flush();

// The last chance to hear is the end of the batch.
$batch = $batchOf();
$batch->append(['no number']);
inTask(fn () => throws(ValueError::class, $batch->flush(...)));
throws(ClickHouseException::class, function () use (&$batch) {
    $batch = null;
}, 'does not fit');

$fill = fn (array $options, Closure $then) => function () use ($batchOf, $options, $then) {
    $batch = $batchOf($options);
    array_map(fn (int $n) => $batch->append([$n]), range(1, 25));
    $then();
};
$fail = fn () => throw new LogicException('on its way');
$fill(['max_rows' => 10], fn () => null)();
same(range(1, 25), $stored());
throws(LogicException::class, $fill(['max_rows' => 10], $fail));
same(range(1, 25), $stored());
throws(Async\TimeoutException::class, fn () => Async\timeout(slack(0.5), fn () => inTask($fill(['max_rows' => 10], fn () => delay(100)))));
eventually(fn () => $stored() === range(1, 25));
throws(ClickHouseException::class, $fill([], fn () => null), '25 unflushed rows');
throws(ClickHouseException::class, $fill(['max_rows' => 10], fn () => clickhouse()->query('drop table owed')), 'owed');
try {
    $fill([], $fail)();
} catch (LogicException $failure) {
    same(null, $failure->getPrevious());
}

// The end of the script, however it comes.
$script = fn (string $code) => run([PHP_BINARY, '-r', "require '" . __DIR__ . "/../support/init.php'; $code"])[1];
foreach (['', 'exit;', 'Async\spawn(fn () => Async\delay(0.01));', 'Async\spawn(fn () => exit); Async\delay(1);', 'throw new Exception();'] as $ending) {
    foreach (['%s', '(function () { %s })();'] as $place) {
        clickhouseTable('owed', 'n UInt8');
        $code = sprintf($place, "\$batch = clickhouse()->insertBatch('owed', ['n'], ['max_rows' => 9]); \$batch->append([7]); $ending");
        $output = $script($code);
        same([7], $stored(), "$code $output");
    }
}

// A forked process stores only its own.
clickhouseTable('owed', 'n UInt8');
$script("\$batch = clickhouse()->insertBatch('owed', ['n'], ['max_rows' => 9]); \$batch->append([1]); pcntl_fork() ? pcntl_wait(\$status) : \$batch->append([2]);");
same([1, 2], $stored());

// An object is copied as it is appended.
clickhouseTable('owed', 'n JSON');
$batch = $client->insertBatch('owed', ['n']);
$batch->append([$object = (object) ['a' => 1]]);
$object->a = 2;
$batch->flush();
same(['a' => 1], $client->query('select n from owed')->fetchOne());
echo "ok\n";
?>
--EXPECT--
ok
