<?php

declare(strict_types=1);

namespace Structure;

require __DIR__ . '/Module.php';
require __DIR__ . '/Crate.php';
require __DIR__ . '/Rules.php';

$root = rtrim($argv[1], '/');
if (!is_file("$root/lib.rs")) {
    fwrite(STDERR, "There is no lib.rs in $root. Name the src folder of the crate.\n");
    exit(2);
}

$files = [];
foreach (new \RecursiveIteratorIterator(new \RecursiveDirectoryIterator($root)) as $path => $entry) {
    if (str_ends_with($path, '.rs')) {
        $files[substr($path, strlen("$root/"))] = (string) file_get_contents($path);
    }
}

$faults = Rules::faultsOf(new Crate($files));
foreach ($faults as $fault) {
    fwrite(STDERR, "$fault\n");
}
printf("Checked the structure of %d files. Faults: %d.\n", count($files), count($faults));
exit($faults === [] ? 0 : 1);
