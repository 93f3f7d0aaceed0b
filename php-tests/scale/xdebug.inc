<?php

/** Runs the code as a script in each of Xdebug's modes. No debugger listens, and the port for one is this test's own. */
function sameUnderXdebug(array $expected, string $code)
{
    foreach (['develop', 'coverage', 'trace', 'profile', 'debug'] as $mode) {
        $ini = ['zend_extension' => 'xdebug', 'opcache.jit' => 'disable', 'xdebug.mode' => $mode, 'xdebug.output_dir' => scratch()];
        $ini += ['xdebug.start_with_request' => 'yes', 'xdebug.log_level' => 0, 'xdebug.client_host' => '127.0.0.1', 'xdebug.client_port' => freePort()];
        $coverage = $mode === 'coverage' ? 'xdebug_start_code_coverage(XDEBUG_CC_UNUSED | XDEBUG_CC_DEAD_CODE);' : '';
        same($expected, script("holds(extension_loaded('xdebug')); $coverage $code", $ini), $mode);
    }
}
