--TEST--
Running out of descriptors or threads is never fatal
--FILE--
<?php

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$requests = [
    '$pdo = Database::named("pgsql")->pooled(); $slow = fn () => $pdo->query("select pg_sleep(3)");',
    '$client = clickhouse(); $slow = fn () => $client->query("select sleep(1)")->fetchAll();',
    '$slow = fn () => [gethostbyname("localhost"), delay(3)];',
];
$attempt = 'inTask(fn () => throws(Throwable::class, fn () => timeout(0.1, $slow))); delay(0.05); echo "survived";';
foreach ($requests as $request) {
    foreach (range(0, 7) as $spare) {
        $exhaust = "posix_setrlimit(POSIX_RLIMIT_NOFILE, 64, 64); for (\$files = []; \$file = @fopen('/dev/null', 'r'); \$files[] = \$file); array_splice(\$files, 0, $spare);";
        same([0, 'survived'], script("$request inTask(fn () => usleep(1)); $exhaust $attempt"), "$spare descriptors for $request");
    }
}

// This is loaded in front of libc, and starts only as many threads as THREADS says.
$preloading = preloading(<<<'C'
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdlib.h>
    int pthread_create(void *thread, void *attributes, void *start, void *argument) {
        static int started;
        int (*create)(void *, void *, void *, void *) = dlsym(RTLD_NEXT, "pthread_create");
        return __sync_fetch_and_add(&started, 1) < atoi(getenv("THREADS")) ? create(thread, attributes, start, argument) : 11;
    }
    C);
foreach ($requests as $request) {
    foreach ([0, 1, 3] as $threads) {
        same([0, 'survived'], run([...$preloading, "THREADS=$threads", ...phpCommand("$request $attempt")]), "$threads threads for $request");
    }
}
echo "ok\n";
?>
--EXPECT--
ok
