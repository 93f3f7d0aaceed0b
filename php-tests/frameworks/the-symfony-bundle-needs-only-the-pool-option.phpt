--TEST--
With the Symfony bundle, 'pool' is all that tasks, requests and commands need, and without the extension it changes nothing
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/orm.inc';

$stock = articles(Database::named('pgsql'));
// Both runs use one compiled container.
$command = [PHP_BINARY, '-derror_reporting=' . (E_ALL & ~E_DEPRECATED & ~E_USER_DEPRECATED), __DIR__ . '/symfony-application.inc', scratch()];
same([0, "Doctrine\\DBAL\\Connection\nconfigured\n"], run($command, ['PHP_INI_SCAN_DIR' => setting('STOCK_INI_SCAN_DIR')] + getenv()));
same(array_fill(1, 10, 1), $stock());
same([0, "Async\\Bridge\\Doctrine\\SharedConnection\nconfigured\n" . str_repeat("[\"Asia\\/Tokyo\",0,true]\n", 3)], run($command));
same(array_fill(1, 10, 2), $stock());
echo "ok\n";
?>
--EXPECT--
ok
