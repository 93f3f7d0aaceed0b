<?php

declare(strict_types=1);

namespace Structure;

/**
 * Follows each name to the module that defines it. It knows no types, so it cannot see where a method is defined.
 */
final class Crate
{
    /** @var array<string, Module> */
    public array $modules = [];

    /** @param array<string, string> $files The text of each, by its path below `src`. */
    public function __construct(array $files)
    {
        ksort($files);
        foreach ($files as $file => $text) {
            $name = (string) preg_replace('~^lib\.rs$|/mod\.rs$|\.rs$~', '', $file);
            $this->add(new Module($file, $name === '' ? [] : explode('/', $name), $text));
        }
    }

    /** @return list<Module> The module and those that enclose it. */
    public function lineage(Module $module): array
    {
        return array_values(array_filter($this->modules, fn (Module $outer): bool => $module->isWithin(...$outer->path)));
    }

    /**
     * What the module names in other files. It does not depend on what it only re-exports, nor on a module's mere name.
     *
     * @return list<array{target: Module, text: string, line: int, isDependency: bool}>
     */
    public function imports(Module $module): array
    {
        $named = [
            ...array_map(fn (array $use): array => [$use['line'], $use['path'], $use['isPublic']], $module->uses),
            ...array_map(fn (array $found): array => [...$found, false], $module->paths()),
        ];
        $imports = [];
        foreach ($named as [$line, $path, $isReexport]) {
            [$target, $isItem] = $this->resolve($module, $path, []);
            if ($target->file !== $module->file) {
                $imports[] = ['target' => $target, 'text' => implode('::', $path), 'line' => $line, 'isDependency' => $isItem && !$isReexport];
            }
        }
        return $imports;
    }

    private function add(Module $module): void
    {
        $this->modules[implode('::', $module->path)] = $module;
        foreach ($module->inlineModules as $inner) {
            $this->add($inner);
        }
    }

    /** @param list<string> $path A folder whose `mod.rs` is yet to be written counts as an empty module. */
    private function at(array $path): ?Module
    {
        $name = implode('::', $path);
        if (isset($this->modules[$name])) {
            return $this->modules[$name];
        }
        $isFolder = $path === [] || str_contains("\n" . implode("\n", array_keys($this->modules)), "\n$name::");
        return $isFolder ? new Module(implode('/', [...$path, 'mod.rs']), $path, '') : null;
    }

    /**
     * @param list<string> $path
     * @param list<array> $followed The declarations that led here. A macro is exported by a `use` of its own name.
     * @return array{Module, bool} Where the path ends, and whether at an item. Another crate's item belongs to whoever names it.
     */
    private function resolve(Module $module, array $path, array $followed): array
    {
        foreach ($path as $index => $name) {
            [$module, $isItem] = match ($name) {
                'crate' => [$this->at([]) ?? $module, false],
                'super' => [$this->at(array_values(array_slice($module->path, 0, -1))) ?? $module, false],
                'self' => [$module, false],
                '*' => [$module, true],
                default => $this->lookUp($module, $name, $index === count($path) - 1, $followed) ?? [$module, true],
            };
            if ($isItem) {
                return [$module, true];
            }
        }
        return [$module, false];
    }

    /**
     * @param list<array> $followed
     * @return ?array{Module, bool}
     */
    private function lookUp(Module $module, string $name, bool $isLast, array $followed): ?array
    {
        $child = $this->at([...$module->path, $name]);
        // A function may have the name of a module, but only the module can be in the middle of a path.
        if ($child !== null && !$isLast) {
            return [$child, false];
        }
        $globs = [];
        foreach ($module->uses as $use) {
            if (!in_array($use['name'], [$name, '*'], true) || in_array([$module->path, $use], $followed, true)) {
                continue;
            }
            $trail = [...$followed, [$module->path, $use]];
            if ($use['name'] === $name) {
                return $this->resolve($module, $use['path'], $trail);
            }
            $globs[] = [$this->resolve($module, $use['path'], $trail)[0], $trail];
        }
        if ($module->defines($name)) {
            return [$module, true];
        }
        $found = $child === null ? null : [$child, false];
        foreach ($globs as [$source, $trail]) {
            $found ??= $this->lookUp($source, $name, $isLast, $trail);
        }
        return $found;
    }
}
