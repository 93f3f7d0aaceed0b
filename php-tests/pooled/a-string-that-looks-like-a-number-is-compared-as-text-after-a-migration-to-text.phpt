--TEST--
A string that looks like a number is compared as text after a migration to text
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    foreach ([[], [PDO::ATTR_POOL_INIT => fn (PDO $new) => $new->prepare('select 1')->execute()]] as $options) {
        $db->table('recoded', 'code int');
        $pdo = $db->pooled(1, $options, 8);
        $find = fn (string $code) => outcome($pdo, 'select code from recoded where code = ?', $code);
        same([[], []], [$find('0'), $find('7')]);
        // The server uses up the number of a plan here, too.
        outcome($pdo, 'select * from no_such_table');
        same([], $find('7'));
        $db->admin()->exec($db->pick('alter table recoded alter code type text', 'alter table recoded modify code text'));
        $db->admin()->exec("insert into recoded (code) values ('secret'), ('007'), ('7')");
        same([[], [['7']], []], [$find('0'), $find('7'), $find('7' . str_repeat('0', 20000))]);
        $db->admin()->exec('drop table recoded');
        same($db->pick('error 42P01', 'error 42S02'), $find('7'));
        $db->table('recoded', 'code int');
        same([], $find('7'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
