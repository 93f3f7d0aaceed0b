<?php

declare(strict_types=1);

/** Draws the README's chart as SVG. Each panel has a scale of its own, which starts at zero. */
final class Chart
{
    private const ROW = 22;
    private const BAR_START = 300;
    private const LONGEST_BAR = 380;

    /** For each comparison of run.php: a heading, and the labels of this extension's cases and of the others. */
    private const PANELS = [
        'Queries a second: pgsql, 64 tasks, 8 connections, 1 ms added' => [
            'PostgreSQL queries a second, 64 tasks on 8 connections, 1 ms of latency',
            ['pooled PDO, pipelined' => 'async_pool, pipelined', 'pooled PDO with cache' => 'async_pool, statement cache'],
            ['swoole' => 'Swoole', 'stock PDO, one connection' => 'Stock PDO, one connection'],
        ],
        'Queries a second: mysql, 64 tasks, 8 connections, 1 ms added' => [
            'The same on MariaDB',
            ['pooled PDO, pipelined' => 'async_pool, pipelined', 'pooled PDO with cache' => 'async_pool, statement cache'],
            ['swoole' => 'Swoole', 'stock PDO, one connection' => 'Stock PDO, one connection'],
        ],
        'Requests a second under FPM: pgsql, point queries, 1 ms added, 2 ms between requests' => [
            'FPM requests a second, with ten PostgreSQL queries each, 1 ms of latency',
            ['kept, in tasks on one connection' => 'async_pool, tasks and a pipeline', 'kept, in tasks' => 'async_pool, tasks', 'kept' => 'async_pool, no tasks'],
            ['persistent, emulated' => 'Persistent PDO, emulated prepares', 'persistent, native' => 'Persistent PDO, native prepares'],
        ],
    ];

    /**
     * Gives null unless every panel was measured. A case that was not, as Swoole may be, gets no bar.
     *
     * @param array<string, array<string, float>> $medians by comparison and case
     */
    public static function headline(array $medians): ?string
    {
        $body = '';
        $y = 0;
        foreach (self::PANELS as $title => [$heading, $ours, $others]) {
            $values = array_intersect_key($medians[$title] ?? [], $ours + $others);
            if ($values === []) {
                return null;
            }
            $y += self::ROW + 10;
            $body .= "<text x=\"12\" y=\"$y\" font-weight=\"bold\">$heading</text>\n";
            foreach (array_intersect_key($ours + $others, $values) as $case => $label) {
                $y += self::ROW;
                $value = $values[$case] ?? 0.0;
                $body .= self::bar($y, $label, $value, $value / max($values), isset($ours[$case]) ? '#1f6feb' : '#8c959f');
            }
        }
        $y += self::ROW;
        return "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"760\" height=\"$y\" font-family=\"sans-serif\" font-size=\"14\">\n"
            . "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n$body</svg>\n";
    }

    private static function bar(int $y, string $label, float $value, float $share, string $colour): string
    {
        $width = (int) round($share * self::LONGEST_BAR);
        return sprintf('<text x="%d" y="%d" text-anchor="end">%s</text>', self::BAR_START - 8, $y, $label)
            . sprintf('<rect x="%d" y="%d" width="%d" height="16" fill="%s"/>', self::BAR_START, $y - 13, $width, $colour)
            . sprintf("<text x=\"%d\" y=\"%d\">%s</text>\n", self::BAR_START + $width + 6, $y, number_format($value, $value < 100 ? 1 : 0));
    }
}
