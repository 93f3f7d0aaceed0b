--TEST--
A cached plan does not read a string as a number after an integer
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('tokens', 'token varchar(20)');
    $play = function (PDO $pdo) use ($db) {
        $db->admin()->exec('delete from tokens');
        $run = fn (string $sql, $value) => inTask(outcome(...), $pdo, $sql, $value);
        array_map(fn ($token) => $run('insert into tokens (token) values (?)', $token), [7, '007']);
        $stored = $db->column('select token from tokens order by id');
        $run('delete from tokens where token = ?', 99);
        $deleted = $run('delete from tokens where token = ?', '007');
        $db->admin()->exec("insert into tokens (token) values ('secret')");
        $run('select token from tokens where token = ?', 12345);
        return [$stored, $deleted, $run('select token from tokens where token = ?', 'guess')];
    };
    same([['7', '007'], 1, []], $play($db->plain([PDO::ATTR_EMULATE_PREPARES => false])), 'stock');
    same([['7', '007'], 1, []], $play($db->pooled(1, cache: 8)), 'cached');
});
echo "ok\n";
?>
--EXPECT--
ok
