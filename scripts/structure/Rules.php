<?php

declare(strict_types=1);

namespace Structure;

/**
 * The shape that the crate must keep.
 */
final class Rules
{
    /** A folder imports only from those before it. The files that register the folders with PHP come last. */
    private const ORDER = ['pool', 'turn', 'sql', 'zend', 'runtime', 'globals', 'cooperate', 'api', 'pdo', 'redis', 'clickhouse', 'lifecycle', 'info', 'lib.rs'];
    private const PDO_ORDER = ['state', 'ffi', 'backend', 'connection', 'statement', 'plain', 'source', 'pooled', 'entry', 'mod.rs'];

    /** Only these files and folders may have unsafe code, or state that outlives a request unseen. */
    private const TOUCH_C = [
        'lib.rs',
        'info.rs',
        'zend/',
        'runtime/reactor.rs',
        'runtime/scheduler.rs',
        'runtime/signals.rs',
        'runtime/system.rs',
        'cooperate/blocking.rs',
        'cooperate/busy.rs',
        'cooperate/cancel.rs',
        'cooperate/children.rs',
        'cooperate/errors.rs',
        'cooperate/imports.rs',
        'cooperate/layout.rs',
        'cooperate/lookup.rs',
        'cooperate/mysqli/',
        'cooperate/mysqlnd/',
        'cooperate/notices.rs',
        'cooperate/persistent.rs',
        'cooperate/pgsql/',
        'cooperate/pipes.rs',
        'cooperate/redis/sharing.rs',
        'cooperate/sockets.rs',
        'cooperate/waits.rs',
        'pdo/ffi/',
    ];

    private const OF_THE_REQUEST = ['Shared', 'Value', 'Task'];

    /** @var array<string, string> */
    private array $faults = [];
    /** @var array<string, array<string, string>> For each file, the files that it depends on, and where it first does. */
    private array $dependencies = [];

    private function __construct(private readonly Crate $crate)
    {
    }

    /** @return list<string> */
    public static function faultsOf(Crate $crate): array
    {
        $rules = new self($crate);
        foreach ($crate->modules as $module) {
            $rules->checkImports($module);
            $rules->checkUnsafe($module);
            $rules->checkBackend($module);
        }
        $rules->checkCycles();
        return array_values($rules->faults);
    }

    /** A file's fault is reported only where it first shows. */
    private function report(Module $module, int $line, string $message): void
    {
        $this->faults["$module->file $message"] ??= "$module->file:$line: $message";
    }

    private function checkImports(Module $module): void
    {
        $layers = self::layersOf($module);
        foreach ($layers as [$name, $rank]) {
            if ($rank === false) {
                $this->faults[$name] ??= "$module->file:1: $name has no place in the order of imports. Give it one in scripts/structure/Rules.php";
            }
        }
        foreach ($this->crate->imports($module) as ['target' => $target, 'text' => $text, 'line' => $line, 'isDependency' => $isDependency]) {
            foreach (array_intersect_key(self::layersOf($target), $layers) as $depth => [$theirs, $theirRank]) {
                [$ours, $ourRank] = $layers[$depth];
                if ($ourRank !== false && $theirRank !== false && $theirRank > $ourRank) {
                    $this->report($module, $line, "$ours imports from $theirs, which comes after it. Move the item down, or call upward through a trait");
                }
            }
            if ($module->isWithin('pdo', 'state') && ($target->isWithin('zend') || $target->isWithin('runtime'))) {
                $this->report($module, $line, "pdo/state must stay pure, but imports from {$target->path[0]}. Pass it the facts instead");
            }
            if ($isDependency && !$module->isTest()) {
                $this->dependencies[$module->file][$target->file] ??= "$module->file:$line uses $text";
            }
        }
    }

    /** @return list<array{string, int|false}> Its name and rank in the crate, and then in `pdo`. */
    private static function layersOf(Module $module): array
    {
        [$outer, $inner] = [$module->path[0] ?? 'lib.rs', $module->path[1] ?? 'mod.rs'];
        $layer = [$outer, array_search($outer, self::ORDER, true)];
        return $outer === 'pdo' ? [$layer, ["pdo/$inner", array_search($inner, self::PDO_ORDER, true)]] : [$layer];
    }

    private function checkUnsafe(Module $module): void
    {
        if (array_filter(self::TOUCH_C, fn (string $listed): bool => str_starts_with($module->file, $listed))) {
            return;
        }
        foreach ($module->find('~\bthread_local\s*!~') as [$line]) {
            $this->report($module, $line, 'thread_local! is only for the modules that touch C. Use request_local!');
        }
        // The attribute would reach the listed modules inside this one, so here the word itself is looked for.
        $folder = implode('/', $module->path) . '/';
        if (array_filter(self::TOUCH_C, fn (string $listed): bool => str_starts_with($listed, $folder))) {
            foreach ($module->find('~\bunsafe\b~') as [$line]) {
                $this->report($module, $line, 'unsafe is only for the modules that touch C. Move it into one, behind a safe type');
            }
        } elseif (!array_filter($this->crate->lineage($module), fn (Module $outer): bool => $outer->find('~#!\[forbid\([^)]*\bunsafe_code\b~') !== [])) {
            $this->report($module, 1, 'lacks #![forbid(unsafe_code)]. Add it, or list the module in scripts/structure/Rules.php if it touches C');
        }
    }

    private function checkBackend(Module $module): void
    {
        if (!$module->isWithin('pdo', 'backend')) {
            return;
        }
        $imported = array_map(fn (array $use): array => [$use['line'], $use['path']], $module->uses);
        foreach ([...$imported, ...$module->find('~\w+~')] as [$line, $names]) {
            foreach (array_intersect($names, self::OF_THE_REQUEST) as $name) {
                $this->report($module, $line, "pdo/backend belongs to the process, but names $name, which ends with the request. Keep that in pdo/connection");
            }
        }
    }

    /** Reports the shortest cycle through each file that is in none reported yet. */
    private function checkCycles(): void
    {
        $reported = [];
        foreach (array_keys($this->dependencies) as $file) {
            $cycle = isset($reported[$file]) ? [] : $this->shortestCycle($file);
            if ($cycle !== []) {
                $this->faults["cycle $file"] = "$file: its imports run in a cycle:\n    " . implode("\n    ", $cycle);
                $reported += $cycle;
            }
        }
    }

    /** @return array<string, string> Each file on the way, with the import that leads on. */
    private function shortestCycle(string $start): array
    {
        [$ways, $queue] = [[$start => []], [$start]];
        while (($file = array_shift($queue)) !== null) {
            foreach ($this->dependencies[$file] ?? [] as $next => $import) {
                $way = $ways[$file] + [$file => "$import, from $next"];
                if ($next === $start) {
                    return $way;
                }
                if (!isset($ways[$next])) {
                    [$ways[$next], $queue[]] = [$way, $next];
                }
            }
        }
        return [];
    }
}
