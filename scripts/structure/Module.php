<?php

declare(strict_types=1);

namespace Structure;

/**
 * The names in one Rust module, read from its text, so that a crate that does not compile can be checked too.
 */
final class Module
{
    private const COMMENT_OR_LITERAL = <<<'REGEX'
        ~ //[^\n]*
        | (/\*(?:[^*/]++|(?1)|\*(?!/)|/)*+\*/)
        | \b[bc]?r(\#*)".*?"\2
        | "(?:[^"\\]++|\\.)*+"
        | '(?:[^'\\]|\\.[^']*)'
        ~xsu
        REGEX;
    private const INLINE_MODULE = '~\bmod\s+(\w+)\s*(\{(?:[^{}]++|(?2))*+\})~';
    private const USE = '~(\bpub\s*(?:\([^)]*\)\s*)?)?\buse\b(?!\s*<)([^;]+);~';

    /** @var list<array{path: list<string>, name: string, line: int, isPublic: bool}> The name of a glob is `*`. */
    public array $uses = [];
    /** @var list<self> */
    public array $inlineModules = [];
    /** It has the lines of the file, with no comments, literals, inline modules or `use` declarations. */
    private string $code;

    /** @param list<string> $path */
    public function __construct(public readonly string $file, public readonly array $path, string $text)
    {
        $this->code = $text;
        $this->cut(self::COMMENT_OR_LITERAL);
        foreach ($this->cut(self::INLINE_MODULE) as [$line, [, $name, $body]]) {
            $this->inlineModules[] = new self($file, [...$path, $name], str_repeat("\n", $line - 1) . $body);
        }
        foreach ($this->cut(self::USE) as [$line, [, $visibility, $tree]]) {
            $this->addUses($tree, $line, $visibility !== '');
        }
    }

    public function isTest(): bool
    {
        return in_array('tests', $this->path, true);
    }

    public function isWithin(string ...$path): bool
    {
        return array_slice($this->path, 0, count($path)) === $path;
    }

    public function defines(string $name): bool
    {
        return $this->find("~\\b(?:fn|struct|enum|union|trait|type|const|static|macro_rules!)\\s+$name\\b~") !== [];
    }

    /** @return list<array{int, list<string>}> The line and the groups of each match. */
    public function find(string $pattern): array
    {
        $matches = [];
        if (preg_match_all($pattern, $this->code, $matches, PREG_SET_ORDER | PREG_OFFSET_CAPTURE) === false) {
            throw new \RuntimeException("Cannot read $this->file: " . preg_last_error_msg());
        }
        $found = [];
        /**
         * @var list<list<array{string, int}>> $sets
         * @mago-expect analysis:docblock-type-mismatch The checker does not know what the flags do.
         */
        $sets = $matches;
        foreach ($sets as $groups) {
            $found[] = [1 + substr_count($this->code, "\n", 0, $groups[0][1]), array_map(fn (array $group): string => $group[0], $groups)];
        }
        return $found;
    }

    /** @return list<array{int, list<string>}> The line and the segments of each path in the code. A bare name is one too. */
    public function paths(): array
    {
        // A field, a method, a lifetime and the name in `mod x;` begin no path.
        $found = $this->find('~(?<![\w\']|::|[^.]\.|mod )[A-Za-z_]\w*+(?:::\w++)*+(?!:[^:])~');
        return array_map(fn (array $match): array => [$match[0], explode('::', $match[1][0])], $found);
    }

    /** @return list<array{int, list<string>}> As `find`. The matches leave the code, but their line breaks stay. */
    private function cut(string $pattern): array
    {
        $found = $this->find($pattern);
        $this->code = (string) preg_replace_callback($pattern, fn (array $match): string => ' ' . str_repeat("\n", substr_count($match[0], "\n")), $this->code);
        return $found;
    }

    private function addUses(string $tree, int $line, bool $isPublic): void
    {
        $tokens = [];
        preg_match_all('~\bas\s+\w+|\w+|[{},*]~', "$tree,", $tokens);
        /** @var list<list<string>> $groups */
        $groups = [[]];
        /** @var list<string> $path */
        $path = [];
        $name = null;
        foreach ($tokens[0] as $token) {
            if ($token === '{') {
                [$groups[], $name] = [$path, null];
            } elseif ($token === ',' || $token === '}') {
                if ($name !== null) {
                    $this->uses[] = ['path' => $path, 'name' => $name, 'line' => $line, 'isPublic' => $isPublic];
                }
                if ($token === '}') {
                    array_pop($groups);
                }
                [$path, $name] = [$groups[count($groups) - 1] ?? [], null];
            } elseif (preg_match('~^as\s~', $token)) {
                $name = trim(substr($token, 2));
            } elseif ($token === 'self' && $path !== []) {
                $name = $path[count($path) - 1];
            } else {
                $path[] = $name = $token;
            }
        }
    }
}
