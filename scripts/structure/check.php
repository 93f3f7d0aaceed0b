<?php

// Prints each import that goes against the order of layers, in the folder given.

declare(strict_types=1);

require __DIR__ . '/Layers.php';

[$root, $status, $files] = [$argv[1] ?? 'src', 0, []];
exec('find ' . escapeshellarg($root) . " -name '*.rs' ! -name lib.rs -printf '%P\\n'", $files);
/** @var list<string> $files */
foreach ($files as $file) {
    $code = (string) preg_replace('~//.*~', '', (string) file_get_contents("$root/$file"));
    foreach (array_unique([...Structure\Layers::faultsOf($code, explode('/', (string) preg_replace('~(/mod)?\.rs$~', '', $file)))]) as $fault) {
        echo "$file: $fault\n";
        $status = 1;
    }
}
exit($status);
