--TEST--
Random trees of tasks each see the services as their parent had them at the spawn, with their own changes
--FILE--
<?php

use function Async\{await, spawn, suspend};
use function Async\Internal\{changeForAll, isolateServices};

require __DIR__ . '/../support/init.php';

final class Service
{
    public int $number = 0;
    public array $parts = [];
}

function picture(Service $service)
{
    return [$service->number, array_map(picture(...), $service->parts)];
}

/** The model is a picture, which PHP copies for each child. */
function live(Service $root, array $model, Random\Randomizer $random, int $depth)
{
    $children = [];
    for ($step = 0; $step < 25; $step++) {
        $service = $root;
        $mirror = &$model;
        while ($service->parts && $random->getInt(0, 2)) {
            $key = $random->pickArrayKeys($service->parts, 1)[0];
            $service = $service->parts[$key];
            $mirror = &$mirror[1][$key];
        }
        $choice = $random->getInt(0, 9);
        match (true) {
            $choice < 3 => $mirror[0] = $service->number = $random->getInt(1, 1000),
            $choice < 5 => $mirror[1][$key = $random->getInt(0, 2)] = picture($service->parts[$key] = new Service()),
            $choice < 8 => suspend(),
            $choice < 9 => gc_collect_cycles(),
            default => null,
        };
        unset($mirror);
        if ($choice === 9 && $depth < 3) {
            $children[] = spawn(live(...), $root, $model, $random, $depth + 1);
        }
        $random->getInt(0, 2) || same($model, picture($root));
    }
    array_map(await(...), $children);
    same($model, picture($root));
}

foreach (range(1, 40) as $seed) {
    isolateServices([$root = new Service()]);
    live($root, picture($root), new Random\Randomizer(new Random\Engine\Mt19937($seed)), 0);
}

// A service that a task returns has what that task left in it.
$made = inTask(function () use ($root) {
    $root->parts['made'] = $made = new Service();
    inTask(fn () => $made->number = 1);
    $made->number += 10;
    return $made;
});
same([10, false], [$made->number, isset($root->parts['made'])]);

$sleeper = spawn(fn () => [$root->number = 1, suspend(), $root->number][2]);
[$root->number = 2, suspend(), changeForAll($root, fn () => $root->number += 100)];
same([101, 102], [await($sleeper), $root->number]);

// A variable that only a service's closures have is isolated. One that the script has too is not.
$seen = 0;
$root->parts = (function () use (&$seen) {
    $tenant = null;
    return [function ($name) use (&$tenant, &$seen) {
        [$tenant, $seen] = [$name, $seen + 1];
    }, function () use (&$tenant, &$seen) {
        return $tenant;
    }];
})();
same([[0, 1], null, 2], [concurrently(2, fn ($task) => [$root->parts[0]($task), suspend(), $root->parts[1]()][2]), $root->parts[1](), $seen]);

// So is an object that only they have, and one of PHP's containers that only a service has.
$holder = new class {
    public $own;
    public $lent;
    public $closure;
};
[$holder->own, $holder->lent] = [new ArrayObject([0]), $lent = new ArrayObject()];
$holder->closure = (fn ($private) => fn () => $private)(new Service());
isolateServices([$holder]);
$change = fn ($task) => [$holder->own[] = $holder->lent[] = ($holder->closure)()->number = $task + 1, suspend(), [...$holder->own], ($holder->closure)()->number];
same([[1, null, [0, 1], 1], [2, null, [0, 2], 2]], concurrently(2, $change));
same([[0], [1, 2], 0], [[...$holder->own], [...$lent], ($holder->closure)()->number]);

// Memory runs out while such a container is copied, for a child or in one.
foreach (['$service->list[] = $count; spawn(fn () => delay(1));', 'spawn(fn () => [$service->list, delay(1)]); suspend();'] as $step) {
    [$status, $output] = script('$service = new class { public $list; }; $service->list = new SplQueue();
        array_map($service->list->push(...), range(1, 20000)); Async\Internal\isolateServices([$service]);
        register_shutdown_function(fn () => [ini_set("memory_limit", "-1"), spawn(fn () => print "It has " . min(20000, count($service->list)))]);
        for ($count = 0; $count < 1000; $count++) { ' . $step . ' }', ['memory_limit' => '32M']);
    same([255, true, true], [$status, str_contains($output, 'Allowed memory size'), str_contains($output, 'It has 20000')], $output);
}
echo "ok\n";
?>
--EXPECT--
ok
