--TEST--
Tasks encode one value at the same time
--FILE--
<?php

use function Async\{awaitAll, spawn, suspend};

require __DIR__ . '/../support/init.php';

class Lazy implements JsonSerializable
{
    public static bool $waits = false;

    public function __construct(public mixed $content = 'tea')
    {
    }

    public function jsonSerialize(): mixed
    {
        self::$waits && suspend();
        return $this->content;
    }

    public function __debugInfo(): array
    {
        return [$this->jsonSerialize()];
    }

    public function __serialize(): array
    {
        return [$this->jsonSerialize()];
    }

    public function __toString(): string
    {
        return (string) $this->jsonSerialize();
    }
}

class Catalogue implements JsonSerializable
{
    public static array $pages = [];

    public function jsonSerialize(): array
    {
        return ['page' => self::$pages['first']];
    }
}

class Shelf implements JsonSerializable
{
    public function __construct(private object $store)
    {
    }

    public function jsonSerialize(): array
    {
        return ['items' => $this->store->rows['all']];
    }
}

$printed = fn (callable $print) => function ($value) use ($print) {
    ob_start();
    $print($value);
    return preg_replace('/refcount\(\d+\)/', '', ob_get_clean());
};
// The tasks get what one gets that does not wait.
$agree = function (callable $function, mixed $value) {
    Lazy::$waits = false;
    $expected = $function($value);
    Lazy::$waits = true;
    same([$expected, $expected, $expected], concurrently(3, fn () => $function($value)));
    same($expected, $function($value));
    return $expected;
};

$list = [new Lazy(), [new Lazy(), new Lazy()]];
Catalogue::$pages = ['first' => [new Lazy(), [new Lazy()]]];
$circle = new Lazy();
$circle->content = [new Lazy(), $circle];
$values = [
    new Lazy(), $list, (object) ['list' => $list], new Lazy($list), new Lazy(new Lazy($list)), new ArrayObject($list), new Catalogue(),
    new Shelf((object) ['rows' => ['all' => $list]]), [...array_fill(0, 5000, [time()]), new Lazy($list)], $circle,
];
foreach ($values as $value) {
    foreach ([json_encode(...), serialize(...), $printed('var_dump'), $printed('debug_zval_dump'), $printed('print_r')] as $function) {
        $agree($function, $value);
    }
}
same('{"items":["tea",["tea","tea"]]}', $agree(json_encode(...), $values[7]));

// A real cycle is still found, and the error is its task's.
$error = fn ($value) => [json_encode($value), suspend(), json_last_error()][2];
same([JSON_ERROR_RECURSION, JSON_ERROR_NONE], awaitAll(spawn($error, $circle), spawn($error, $circle->content[0])));

// Comparisons would end the script, and the others would throw or skip a part.
$words = ['tea', ['tea', 'tea']];
same(true, $agree(fn ($list) => $list == $words, $list));
same(true, $agree(fn ($list) => in_array($list, [$words]) && in_array($words, [$list]), $list));
same($words, $agree(fn ($list) => filter_var($list, FILTER_CALLBACK, ['options' => static fn ($word) => [suspend(), $word][1]]), $list));
$walked = [[time(), [2]]];
same([true, true], concurrently(2, function () use (&$walked) {
    return array_walk_recursive($walked, static fn () => suspend());
}));

// Another task drops the array that is being encoded.
$holder = (object) ['list' => [new Lazy(), new Lazy('milk')]];
$drop = fn () => [$holder->list = null, array_map(fn ($number) => [$number, $number], range(1, 50))];
same('{"list":["tea","milk"]}', awaitAll(spawn(json_encode(...), $holder), spawn($drop))[0]);
echo "ok\n";
?>
--EXPECT--
ok
