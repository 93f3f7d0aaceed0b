--TEST--
An error from a built-in function never runs a statement again
--FILE--
<?php

require __DIR__ . '/../support/init.php';

// These have the codes of a stale plan and no context, but come while the statement runs.
$failures = [
    ['42883', "('missing' || n || '()')::regprocedure"],
    ['42883', 'array[to_json(n)] = array[to_json(n)]'],
    ['42883', "query_to_xml('select missing(' || n || ')', true, true, '')"],
    ['42804', 'row(n, 1) = any(array[(select row(n, text \'a\'))])'],
];
$db = Database::named('pgsql');
$db->admin()->exec("drop sequence if exists run_count; create sequence run_count; select nextval('run_count')");
$runs = fn () => $db->column('select last_value from run_count')[0];
foreach (['stock' => $db->plain(), 'pooled' => $db->pooled(1), 'cached' => $db->pooled(1, cache: 8)] as $kind => $pdo) {
    foreach ($failures as [$code, $expression]) {
        $sql = "select case when ?::int = 1 then ($expression)::text end from nextval('run_count') n";
        $statement = $pdo->prepare($sql);
        foreach ([fn () => $statement, fn () => $pdo->prepare($sql)] as $get) {
            same(true, $get()->execute([0]));
            $before = $runs();
            throws(PDOException::class, fn () => $get()->execute([1]), $code);
            same(1, $runs() - $before, "$kind, $expression");
        }
    }
}
echo "ok\n";
?>
--EXPECT--
ok
