<?php

declare(strict_types=1);

namespace Structure;

final class Layers
{
    /** For the crate and for `pdo`: a module may import from its own layer and from those before it. */
    private const LAYERS = [
        '' => ['pool', 'turn', 'sql', 'zend', 'libraries', 'runtime', 'globals', 'cooperate', 'api', 'pdo', 'redis', 'clickhouse', 'lifecycle', 'info'],
        'pdo' => ['rules', 'ffi driver', 'connection statement pool keep pipeline sandbox transaction frameworks', 'entry'],
    ];

    /** The rules have no PHP and no tasks. */
    private const OPEN_TO_RULES = ['pool', 'turn', 'sql', 'pdo'];

    private static function layerOf(string $parent, string $name): ?int
    {
        foreach (self::LAYERS[$parent] ?? [] as $rank => $names) {
            if (in_array($name, explode(' ', $names), true)) {
                return $rank;
            }
        }
        return null;
    }

    /**
     * Every path that begins with `crate` or `super`, from the crate's root.
     *
     * @param list<string> $module
     * @return iterable<list<string>>
     */
    private static function pathsIn(string $code, array $module): iterable
    {
        $trees = [];
        preg_match_all('~\b(?:crate|super)(?:::\w+)*(?:::(\{(?:[^{}]++|(?1))*\}))?~', $code, $trees);
        foreach ($trees[0] ?? [] as $tree) {
            [$path, $tokens] = [[], []];
            /** @var list<list<string>> $outer */
            $outer = [];
            preg_match_all('~\w+|[{},]~', "$tree,", $tokens);
            foreach ($tokens[0] ?? [] as $token) {
                if ($token === '{') {
                    $outer[] = $path;
                } elseif ($token === ',' || $token === '}') {
                    yield $path;
                    $path = ($token === '}' ? array_pop($outer) : end($outer)) ?: [];
                } else {
                    $path = match ($token) {
                        'crate' => [],
                        'super' => array_slice($path ?: $module, 0, -1),
                        default => [...$path, $token],
                    };
                }
            }
        }
    }

    /**
     * @param list<string> $module
     * @return iterable<int, string>
     */
    public static function faultsOf(string $code, array $module): iterable
    {
        $isRule = array_slice($module, 0, 2) === ['pdo', 'rules'];
        foreach (['', 'pdo'] as $depth => $parent) {
            $name = $module[$depth] ?? null;
            if ($name === null || $depth > 0 && $module[0] !== $parent) {
                continue;
            }
            $own = self::layerOf($parent, $name);
            if ($own === null) {
                yield "$name is in no layer. Give it one in scripts/structure/Layers.php";
                continue;
            }
            foreach (self::pathsIn($code, $module) as $path) {
                $other = $depth > 0 && ($path[0] ?? '') !== $parent ? null : $path[$depth] ?? null;
                if ($other !== null && (self::layerOf($parent, $other) ?? 0) > $own) {
                    yield "$name imports from $other, which is in a later layer";
                } elseif ($other !== null && $depth === 0 && $isRule && !in_array($other, self::OPEN_TO_RULES, true)) {
                    yield "pdo/rules must stay pure, but imports from $other";
                }
            }
        }
    }
}
