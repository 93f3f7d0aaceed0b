--TEST--
Errors and attributes belong to each task
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(2, [PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]);
    $pdo->setAttribute(PDO::ATTR_DEFAULT_FETCH_MODE, PDO::FETCH_ASSOC);
    concurrently(9, function ($number) use ($pdo) {
        $mode = [PDO::ERRMODE_SILENT, PDO::ERRMODE_EXCEPTION, PDO::ERRMODE_SILENT][$number % 3];
        if ($number % 3 === 1) {
            $pdo->setAttribute(PDO::ATTR_ERRMODE, $mode);
            $pdo->setAttribute(PDO::ATTR_STRINGIFY_FETCHES, true);
        }
        delay(0.001);
        same(['n' => $number % 3 === 1 ? '1' : 1], $pdo->query('select 1 as n')->fetch());
        $fail = fn () => $pdo->{$number % 2 ? 'query' : 'exec'}("select missing_$number");
        $mode === PDO::ERRMODE_SILENT ? same(false, $fail()) : throws(PDOException::class, $fail, "missing_$number");
        delay(0.01);
        holds(str_contains($pdo->errorInfo()[2], "missing_$number") && $pdo->errorCode() !== '00000');
        same($mode, $pdo->getAttribute(PDO::ATTR_ERRMODE));
    });
    same(['00000', PDO::ERRMODE_SILENT], [$pdo->errorCode(), $pdo->getAttribute(PDO::ATTR_ERRMODE)]);
    $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_WARNING);
    same(1, count(warnings(fn () => await(spawn(fn () => $pdo->query('nonsense'))))));
    same(['n' => 1], $pdo->getPool()->with(fn (PDO $plain) => $plain->query('select 1 as n')->fetch()));
});
Database::servers(function (Database $db) {
    $pdo = $db->pooled(1);
    $emulates = fn () => (bool) $pdo->getAttribute(PDO::ATTR_EMULATE_PREPARES);
    $default = $emulates();
    $statement = $pdo->prepare("select concat(cast(:a as char), cast(:b as char))");
    await(spawn(function () use ($pdo, $default, $emulates, $statement) {
        $pdo->setAttribute(PDO::ATTR_EMULATE_PREPARES, !$default);
        same([$default, !$default], [await(spawn($emulates)), $emulates()]);
        $pdo->getPool()->retireAll();
        same([true, 'ab'], [$statement->execute(['b' => 'b', 'a' => 'a']), $statement->fetchColumn()]);
    }));
    same($default, $emulates());
});
echo "ok\n";
?>
--EXPECT--
ok
