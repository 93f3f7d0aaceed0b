<?php

// A request of a busy site. It needs no other file, and answers with an error if it finds anything of an earlier request.

['DSN' => $dsn, 'LOGIN' => $user, 'PASSWORD' => $password] = $_SERVER;
$options = [PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_POOL_KEEP => 2, PDO::ATTR_POOL_STMT_CACHE_SIZE => 8, PDO::ATTR_EMULATE_PREPARES => false];
$pdo = new PDO($dsn, $user, $password, $options);
if (isset($_SERVER['COUNT'])) {
    exit((string) $pdo->query('select count(*) from pg_prepared_statements')->fetchColumn());
}
[$ask, $set] = $dsn[0] === 'p' ? ["nullif(current_setting('kept.v', true), '')", 'set kept.v = 1'] : ['@v', 'set @v = 1'];
$number = mt_rand();
$work = function () use ($pdo, $ask, $number) {
    // One request in sixteen brings a new statement, so the cache keeps evicting.
    $statement = $pdo->prepare("select v, $ask from kept_fpm where id = ? and " . ($number % 16 ? 1 : $number) . ' >= 0');
    $statement->execute([1]);
    return $statement->fetch(PDO::FETCH_NUM) === [0, null] && !$pdo->inTransaction() ?: throw new LogicException('not clean');
};
$number % 50 === 1 ? Async\awaitAll(Async\spawn($work), Async\spawn($work)) : $work();
if ($number % 50 === 2) {
    $pdo->exec($set);
} elseif ($number % 50 === 3) {
    $pdo->beginTransaction();
    $pdo->exec('update kept_fpm set v = 1');
    exit('ok');
}
echo 'ok';
