--TEST--
Xdebug works beside it
--EXTENSIONS--
pdo_mysql
--FILE--
<?php

require __DIR__ . '/../support/init.php';

// Left out, because Xdebug 3.2 crashes on them with stock fibers too: branch coverage, and exit() in a profiled fiber.
foreach (['develop', 'coverage', 'profile', 'trace'] as $mode) {
    $ini = ['zend_extension' => 'xdebug', 'opcache.jit' => 'disable', 'xdebug.mode' => $mode, 'xdebug.output_dir' => scratch(), 'xdebug.start_with_request' => 'yes'];
    same([7, 'ok'], script(<<<'PHP'
        holds(extension_loaded('xdebug'));
        ini_get('xdebug.mode') === 'coverage' && xdebug_start_code_coverage(XDEBUG_CC_UNUSED | XDEBUG_CC_DEAD_CODE);
        Database::servers(function ($database) {
            $db = $database->pooled(3);
            same(range(0, 299), concurrently(300, fn ($number) => (int) scalar($db, "select $number")));
            throws(Async\TimeoutException::class, fn () => timeout(0.05, fn () => $db->query($database->sleep(5))));
            throws(PDOException::class, fn () => await(spawn(fn () => $db->query('nonsense'))));
        });
        spawn(fn () => [delay(5), print('late')]);
        await(spawn(fn () => print('ok')));
        exit(7);
        PHP, $ini), $mode);
}
echo "ok\n";
?>
--EXPECT--
ok
