<?php

require __DIR__ . '/assertions.php';
require __DIR__ . '/processes.php';
require __DIR__ . '/Database.php';
require __DIR__ . '/Proxy.php';
require __DIR__ . '/Fpm.php';
require __DIR__ . '/clickhouse.php';

// PHP collects no cycles when it ends, so valgrind would report a test's own as leaks. Those that the collector cannot see remain.
if (getenv('USE_ZEND_ALLOC') === '0' && basename(get_included_files()[0]) !== 'script.php') {
    register_shutdown_function(register_shutdown_function(...), function () {
        foreach (array_keys($GLOBALS) as $name) {
            unset($GLOBALS[$name]);
        }
        gc_collect_cycles();
    });
}
