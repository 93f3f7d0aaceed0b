--TEST--
Closing a connection rolls back
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_close', function (Framework $app) {
    $app->connection->beginTransaction();
    $app->insert(1);
    $app->connection->{$app->isDoctrine ? 'close' : 'disconnect'}();
    $app->insert(2);
    same([2], $app->committed());
}));
echo "ok\n";
?>
--EXPECT--
ok
