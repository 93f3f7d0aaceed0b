--TEST--
The manual quotes real errors and links to real pages
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$root = dirname(__DIR__, 2);
$source = '';
foreach (['src', 'php'] as $folder) {
    foreach (new RecursiveIteratorIterator(new RecursiveDirectoryIterator("$root/$folder", FilesystemIterator::SKIP_DOTS)) as $file) {
        $source .= strtr(preg_replace('/\\\\\n\s*/', '', file_get_contents($file)), ['\\\\' => '\\']);
    }
}
preg_match_all('/^\| (`.*?`) \|/m', file_get_contents("$root/docs/errors.md"), $cells);
holds(count($cells[1]) > 50);
same([], array_values(array_filter(preg_split('/`, `|[`…]/u', implode($cells[1])), fn ($words) => !str_contains($source, trim($words)))));

$broken = [];
foreach (["$root/README.md", ...glob("$root/docs/*.md")] as $page) {
    preg_match_all('/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/', preg_replace('/^```.*?^```$/ms', '', file_get_contents($page)), $links, PREG_SET_ORDER);
    foreach ($links as $link) {
        $target = $link[1] === '' ? $page : dirname($page) . "/$link[1]";
        preg_match_all('/^#+ (.*)/m', is_file($target) ? file_get_contents($target) : '', $headings);
        $anchors = array_map(fn ($heading) => strtr(preg_replace('/[^\w -]/', '', strtolower($heading)), ' ', '-'), $headings[1]);
        if (!file_exists($target) || (isset($link[2]) && !in_array($link[2], $anchors))) {
            $broken[] = basename($page) . ": $link[0]";
        }
    }
}
same([], $broken);
echo "ok\n";
?>
--EXPECT--
ok
