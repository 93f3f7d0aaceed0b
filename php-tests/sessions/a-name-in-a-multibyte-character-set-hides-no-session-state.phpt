--TEST--
A name in a multibyte character set hides no session state
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('mysql', function (Database $db) {
    // The second byte of each character is a backtick or a backslash.
    foreach (['sjis' => "\x83", 'cp932' => "\x83", 'gbk' => "\x81", 'big5' => "\xa5"] as $charset => $lead) {
        $inDsn = new Database('mysql', "$db->dsn;charset=$charset", $db->user, $db->password);
        foreach (['in the DSN' => $inDsn->pooled(1), 'by SET NAMES' => $db->pooled(1)] as $how => $pdo) {
            $how === 'by SET NAMES' && $pdo->exec("set names $charset");
            foreach (["select 1 as `$lead``, @total := 5, 2 as `$lead``", "select '$lead\\', @total := 5, '$lead\\'"] as $sql) {
                $total = fn () => row($pdo, 'select @total')[0];
                same([5, 5], inTask(fn () => [$pdo->query($sql)->fetchAll(), [inTask($total), $total()]][1]), "$charset $how");
                same(null, inTask($total), "the next task, with $charset $how");
            }
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
