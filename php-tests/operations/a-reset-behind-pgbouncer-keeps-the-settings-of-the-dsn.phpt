--TEST--
A reset behind pgbouncer keeps the settings of the DSN
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$folder, $settings] = privateServer('pgsql');
$port = privateServer('pgbouncer', $folder)[1]['TEST_PGBOUNCER_PORT'];
$ask = fn (PDO $pdo) => outcome($pdo, "select current_setting('client_encoding'), current_setting('application_name'), chr(233)");
foreach (['session', 'transaction'] as $mode) {
    $dsn = "pgsql:host=127.0.0.1;port=$port;dbname=$mode;sslmode=disable;client_encoding=latin1;application_name='it\\'s\\\\'";
    [$db, $options] = [new Database('pgsql', $dsn, 'app', 'secret'), [PDO::ATTR_EMULATE_PREPARES => true]];
    [$pool, $plain] = [$db->pool(1, $options), $db->plain($options)];
    for ($round = 0; $round < 3; $round++) {
        same([['LATIN1', "it's\\", "\xe9"]], $pool->with($ask), "$mode, leased");
        same([['LATIN1', "it's\\", "\xe9"]], $ask($db->kept(1, $options)), "$mode, kept");
        $plain->resetSession();
        same([['LATIN1', "it's\\", "\xe9"]], $ask($plain), "$mode, plain");
    }
}
echo "ok\n";
?>
--EXPECT--
ok
