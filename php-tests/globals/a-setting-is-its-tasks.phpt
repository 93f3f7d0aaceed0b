--TEST--
A setting is its task's
--INI--
date.timezone=UTC
--FILE--
<?php

use Async\Deferred;

use function Async\{await, awaitAll, spawn, suspend};

require __DIR__ . '/../support/init.php';

$ini = fn (string $name, string $setter = 'ini_set') => [fn ($value) => $setter($name, $value), fn () => ini_get($name)];
// Each has a setter, a getter, and three values of which the first is everybody's.
$kinds = [
    [date_default_timezone_set(...), fn () => (new DateTime())->format('e'), 'UTC', 'Asia/Tokyo', 'America/Lima'],
    [fn ($digits) => ini_set('precision', strlen($digits) - 1), fn () => (string) M_PI, '3.1415926535898', '3.14', '3.1416'],
    [...$ini('user_agent', 'ini_alter'), '', 'one', 'two'],
    [...$ini('highlight.html'), '#000000', '#111111', '#222222'],
    [...$ini('async_pool.blocking_timeout'), '30', '1', '2'],
    [set_include_path(...), get_include_path(...), get_include_path(), '/one', '/two'],
    [mb_language(...), mb_language(...), 'neutral', 'German', 'Japanese'],
    [chdir(...), getcwd(...), getcwd(), '/usr', '/etc'],
    [fn ($name) => setlocale(LC_TIME, $name), fn () => setlocale(LC_TIME, 0), 'C', 'C.UTF8', 'C.utf8'],
];
foreach ($kinds as [$set, $get, $everybodys, $first, $second]) {
    $borrow = function (string $value) use ($set, $get, $everybodys, $second) {
        $set($value);
        $child = spawn(fn () => [$get(), suspend(), suspend(), $get()]);
        suspend();
        $seen = $get();
        $set($everybodys);
        return [$seen, await($child)];
    };
    same(
        [[$first, [$first, null, null, $first]], [$second, [$second, null, null, $second]], $everybodys],
        awaitAll(spawn($borrow, $first), spawn($borrow, $second), spawn($get)),
    );
    same($everybodys, $get());

    // One that is left in place becomes everybody's. It reaches no task that has chosen a value, and that task does not undo it.
    $left = new Deferred();
    $chooser = spawn(fn () => [$set($everybodys), $left->await(), $get()][2]);
    $follower = spawn(fn () => [$get(), $left->await(), $get()][2]);
    inTask($set, $first);
    $left->complete();
    same([$everybodys, $first, $first], [await($chooser), await($follower), $get()]);

    // A child's change does not reach a parent that has its own.
    same($second, inTask(fn () => [$set($second), inTask($set, $everybodys), $get()][2]));
    $set($everybodys);
}

// ini_restore() goes back to php.ini's value, for its task.
ini_set('precision', '5');
same(['14', '5'], awaitAll(spawn(fn () => [ini_restore('precision'), suspend(), ini_get('precision')][2]), spawn(ini_get(...), 'precision')));
same('14', ini_get('precision'));

// A refused change, and a question, leave the task with everybody's.
$task = spawn(fn () => [ini_set('precision', '-5'), @chdir('/missing'), setlocale(LC_ALL, '0'), suspend(), ini_get('precision'), getcwd()]);
suspend();
[ini_set('precision', '6'), chdir('/usr')];
same(['6', '/usr'], array_slice(await($task), 4));

// The character set of the locale follows too.
$quote = fn (string $locale) => [setlocale(LC_ALL, $locale), suspend(), escapeshellarg("é\xff")][2];
// In the C locale, glibc drops every byte beyond ASCII, and musl keeps them all.
same([preg_match('/(ld|linux)-musl/', file_get_contents('/proc/self/maps')) ? "'é\xff'" : "''", "'é'"], awaitAll(spawn($quote, 'C'), spawn($quote, 'C.UTF-8')));

// A switch reports nothing of its own, and a handler may wait in the middle of a change.
$reports = inTask(fn () => warnings(fn () => [error_clear_last(), ini_set('auto_detect_line_endings', '1'), suspend(), same(null, error_get_last())]));
same(['auto_detect_line_endings is deprecated'], $reports);
ini_restore('auto_detect_line_endings');
$slow = fn () => [set_error_handler(fn () => suspend()), ini_set('auto_detect_line_endings', '1'), restore_error_handler(), suspend()];
same('0', awaitAll(spawn($slow), spawn(fn () => [suspend(), ini_get('auto_detect_line_endings')][1]))[1]);

// What concerns the whole process holds for all at once.
foreach (['memory_limit' => '900M', 'max_execution_time' => '500', 'async_pool.max_tasks' => '999'] as $name => $value) {
    same($value, awaitAll(spawn(fn () => [ini_set($name, $value), suspend()]), spawn(ini_get(...), $name))[1]);
}

// A time zone that a task has put back does not hide date.timezone.
same([0, 'Asia/Tokyo'], script('inTask(function () {
    $former = date_default_timezone_get();
    [date_default_timezone_set("America/Lima"), Async\suspend(), date_default_timezone_set($former)];
});
ini_set("date.timezone", "Asia/Tokyo");
echo date("e");'));
echo "ok\n";
?>
--EXPECT--
ok
