--TEST--
A callback goes to the innermost transaction of any connection, with a pool or without
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

Database::servers(function (Database $db) {
    $capsule = laravelCapsule(['pooled' => laravelConnection($db, ['pool' => true]), 'plain' => laravelConnection($db)]);
    [$pooled, $plain] = [$capsule->getConnection('pooled'), $capsule->getConnection('plain')];
    foreach ([[$pooled, $plain], [$plain, $pooled]] as [$outer, $inner]) {
        $log = new ArrayObject();
        $register = fn (string $name) => $outer->afterCommit(fn () => $log->append($name));
        $outer->transaction(function () use ($capsule, $outer, $inner, $register, $log) {
            inTask($register, 'child');
            $outer->transaction(fn () => $register('nested'));
            throws(DomainException::class, fn () => $outer->transaction(fn () => [$register('undone'), throw new DomainException()]));
            $inner->transaction(fn () => [$register('inner'), same(2, $capsule->getContainer()['db.transactions']->getTransactions()->count())]);
            same(['inner'], (array) $log);
        });
        same(['inner', 'child', 'nested'], (array) $log);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
