<?php

// Loads the bridge and Debian's copies of the frameworks, as Composer would. These are older than PHP 8.5, which finds much to deprecate in them.

set_include_path('/usr/share/php');
set_error_handler(fn ($level, $message, $file) => str_starts_with($file, '/usr/share/php/') || str_contains($file, '/vendor/'), E_DEPRECATED);
require 'Doctrine/DBAL/autoload.php';
require 'Illuminate/Database/autoload.php';
spl_autoload_register(function (string $class) {
    if (str_starts_with($class, 'Async\\Bridge\\')) {
        require __DIR__ . '/../../php/' . strtr(substr($class, strlen('Async\\Bridge\\')), '\\', '/') . '.php';
    }
});
