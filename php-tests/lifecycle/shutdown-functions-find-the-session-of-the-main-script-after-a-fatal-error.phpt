--TEST--
Shutdown functions find the session of the main script after a fatal error
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $code = "\$db = Database::named('$db->driver');" . <<<'PHP'
        $db->table('last_words');
        [$pooled, $idle, $lease] = [$db->pooled(1), $db->pooled(1), ($pool = $db->pool(1))->acquire()];
        foreach ([$pooled, $lease] as $pdo) {
            $pdo->exec($db->pick("set app.tenant = 'own'", "set @tenant = 'own'"));
            $pdo->beginTransaction();
            $pdo->exec('insert into last_words (v) values (1)');
        }
        $idle->exec('insert into last_words (v) values (2)');
        $tenant = fn (PDO $pdo) => (string) scalar($pdo, $db->pick("select current_setting('app.tenant', true)", 'select @tenant'));
        register_shutdown_function(function () use ($pooled, $idle, $lease, $pool, $tenant) {
            echo json_encode([$tenant($pooled), $pooled->commit(), $tenant($lease), $lease->commit(), $idle->lastInsertId(), inTask($tenant, $pooled)]);
            $pool->release($lease);
            echo json_encode($pool->with($tenant));
        });
        PHP;
    foreach (['eval("function same() {}");', 'inTask(fn () => eval("function same() {}"));'] as $death) {
        same([255, '["own",true,"own",true,"3","own"]""'], script("$code $death", ['display_errors' => 0]));
        same([1, 1, 2], $db->column('select v from last_words order by id'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
