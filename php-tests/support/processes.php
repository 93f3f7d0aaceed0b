<?php

function setting(string $name)
{
    return getenv($name) ?: throw new RuntimeException("$name is not set. Run the tests with make test.");
}

/** A folder that goes when this process ends. */
function scratch()
{
    $folder = sys_get_temp_dir() . '/async_pool_' . bin2hex(random_bytes(6));
    mkdir($folder, 0755);
    atEnd(fn () => exec('rm -rf ' . escapeshellarg($folder)));
    return $folder;
}

/** Last in, first out, and not in a forked child. */
function atEnd(Closure $cleanup)
{
    static $all;
    if ($all === null) {
        $process = getmypid();
        register_shutdown_function(function () use (&$all, $process) {
            array_map(fn ($cleanup) => $cleanup(), getmypid() === $process ? array_reverse($all) : []);
        });
    }
    $all[] = $cleanup;
}

/** Returns the exit code and the output, errors included. */
function run(array $command, ?array $environment = null)
{
    $streams = [['file', '/dev/null', 'r'], ['file', $log = scratch() . '/log', 'a'], ['file', $log, 'a']];
    $process = proc_open(['timeout', '-s', 'KILL', (string) slack(100), ...$command], $streams, $pipes, null, $environment);
    return [proc_close($process), file_get_contents($log)];
}

function phpCommand(string $code, array $ini = [])
{
    $imports = 'use Async\{Pool, Task}; use function Async\{async, spawn, await, awaitAll, delay, suspend, timeout, shield};';
    $file = scratch() . '/script.php';
    file_put_contents($file, "<?php $imports require '" . __DIR__ . "/init.php'; $code");
    $ini += ['display_errors' => 1, 'log_errors' => 0, 'error_reporting' => -1, 'pcre.jit' => 0];
    // After a fatal error, PHP itself leaks what its own heap would have dropped.
    $valgrind = ['valgrind', '-q', '--error-exitcode=99', '--undef-value-errors=no', '--leak-check=no'];
    $checker = getenv('USE_ZEND_ALLOC') === '0' && !isset($ini['memory_limit']) ? $valgrind : [];
    $heap = isset($ini['memory_limit']) ? ['env', 'USE_ZEND_ALLOC=1'] : [];
    return [...$heap, ...$checker, PHP_BINARY, ...array_map(fn ($name) => "-d$name=$ini[$name]", array_keys($ini)), $file];
}

/** Runs code as a script of its own, with the helpers and the Async functions imported. */
function script(string $code, array $ini = [])
{
    return run(phpCommand($code, $ini));
}

/** Starts a process that is stopped when this one ends. Returns it, its input and its output. */
function background(array $command, ?array $environment = null)
{
    $process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes, null, $environment);
    atEnd(function () use ($process) {
        if (is_resource($process) && proc_get_status($process)['running']) {
            proc_terminate($process);
        }
    });
    return [$process, ...$pipes];
}

function freePort()
{
    return portOf(stream_socket_server('tcp://127.0.0.1:0'));
}

function portOf($server)
{
    return (int) explode(':', stream_socket_get_name($server, false))[1];
}

/** A self-signed certificate for localhost, with its key, in one file. */
function certificate()
{
    $file = scratch() . '/localhost.pem';
    [$code, $output] = run([
        'openssl', 'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2', '-subj', '/CN=localhost',
        '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1', '-addext', 'basicConstraints=critical,CA:FALSE', '-keyout', "$file.key", '-out', $file,
    ]);
    same(0, $code, $output);
    file_put_contents($file, file_get_contents("$file.key"), FILE_APPEND);
    return $file;
}

/** Starts a server that answers /SECONDS/TEXT with that text after that long. Returns its address. */
function httpServer(?string $certificate = null)
{
    [, , $output] = background([PHP_BINARY, __DIR__ . '/http-server.php', ...(array) $certificate]);
    return ($certificate ? 'https' : 'http') . '://localhost:' . (int) fgets($output);
}

/** Starts a server of this test's own. Returns its folder, and its address as scripts/server writes it. */
function privateServer(string $kind, string ...$primary)
{
    $folder = scratch() . '/server';
    atEnd(fn () => controlServer($kind, 'stop', $folder));
    controlServer($kind, 'start', $folder, ...$primary);
    return [$folder, array_column(array_map(fn ($line) => explode('=', $line, 2), file("$folder/env", FILE_IGNORE_NEW_LINES)), 1, 0)];
}

/** Other tasks run meanwhile. */
function controlServer(string ...$arguments)
{
    $process = proc_open([__DIR__ . '/../../scripts/server', ...$arguments], [['file', '/dev/null', 'r']], $pipes);
    while (($status = proc_get_status($process))['running']) {
        usleep(10000);
    }
    same(0, $status['exitcode'], implode(' ', $arguments));
}

/** Runs Debian's PHPUnit on this PHP, as run() does. It is older than PHP 8.5, which finds much to deprecate in it. */
function phpunit(string ...$arguments)
{
    $extensions = extension_loaded('xmlwriter') ? [] : ['-dextension=xml', '-dextension=xmlwriter'];
    $settings = ['-dinclude_path=/usr/share/php', '-derror_reporting=' . (E_ALL & ~E_DEPRECATED)];
    return run([PHP_BINARY, ...$extensions, ...$settings, '/usr/bin/phpunit', '--no-configuration', '--do-not-cache-result', ...$arguments]);
}

/** The start of a command whose PHP loads that C code in front of its libraries. Under qemu, only the emulated program may get it. */
function preloading(string $code)
{
    file_put_contents(($library = scratch() . '/preloaded') . '.c', $code);
    same([0, ''], run([getenv('TEST_CC') ?: 'cc', '-shared', '-fPIC', '-o', $library, "$library.c"]));
    return ['env', (getenv('TEST_UNDER_QEMU') ? 'QEMU_SET_ENV=' : '') . "LD_PRELOAD=$library"];
}
