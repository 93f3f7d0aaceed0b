--TEST--
Mysqli each task has its own insert id counts and error
--EXTENSIONS--
mysqli
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/links.php';

mysqli_report(MYSQLI_REPORT_OFF);
$link = mysqliLink();
$link->query('create temporary table own_outcomes (id int primary key auto_increment, v int)');
$link->query('insert into own_outcomes (id) values (10)');
$names = ['insert_id', 'affected_rows', 'errno', 'error', 'error_list', 'sqlstate', 'info', 'warning_count', 'field_count'];
$read = function (object $of, string $prefix, array $names) {
    $values = array_map(fn ($name) => $of->$name, $names);
    same($values, array_map(fn ($name) => "$prefix$name"($of), $names));
    same(array_map(fn ($value) => !$value, $values), array_map(fn ($name) => empty($of->$name), $names));
    return array_combine($names, $values);
};
$ofLink = fn () => $read($link, 'mysqli_', $names);
$ofMain = $ofLink();

$statements = ['insert into own_outcomes (v) values (1)', 'insert into own_outcomes (v) values (2), (3)', 'select nothing', 'select 1 / 0, 2'];
$seen = concurrently(4, function (int $number) use ($link, $statements, $ofLink, $ofMain) {
    same($ofMain, $ofLink(), 'a task starts with what its parent has');
    $link->query($statements[$number]);
    $own = $ofLink();
    inTask(fn () => $link->query('insert into own_outcomes (v) values (4), (5), (6)'));
    same($own, $ofLink());
    holds(str_contains(print_r($link, true), "[errno] => $own[errno]\n"));
    // This call leaves the insert id as it finds it.
    $link->stmt_init();
    same($own['insert_id'], $link->insert_id);
    return $own;
});
same([11, 12], array_column(array_slice($seen, 0, 2), 'insert_id'));
same([[1, 2, -1, 1], [0, 0, 1054, 0], 1, 2], [array_column($seen, 'affected_rows'), array_column($seen, 'errno'), $seen[3]['warning_count'], $seen[3]['field_count']]);
same($ofMain, $ofLink());

$insert = $link->prepare('insert into own_outcomes (id) values (?)');
same([[100, 1, 0], [0, -1, 1062]], concurrently(2, function (int $number) use ($insert, $read) {
    $insert->execute([[100, 10][$number]]);
    inTask(fn () => $insert->execute([200 + $number]));
    $own = $read($insert, 'mysqli_stmt_', ['insert_id', 'affected_rows', 'errno', 'error', 'sqlstate']);
    return [$own['errno'] ? 0 : $own['insert_id'], $own['affected_rows'], $own['errno']];
}));

// A statement that a task has made and hands over comes with its outcome.
same(300, inTask(fn () => [$made = $link->prepare('insert into own_outcomes (id) values (300)'), $made->execute()][0])->insert_id);

// What a statement has only once cannot be given back.
$select = $link->prepare('select ?');
$bind = fn (int $value) => $select->bind_param('i', $value);
inTask(function () use ($select, $bind) {
    $bind(1) && $select->execute() && $select->store_result();
    inTask(fn () => $bind(2) && $select->execute() && $select->store_result());
    throws(Error::class, $select->fetch(...), 'the rows of this statement');
    throws(Error::class, fn () => $select->num_rows, 'the rows of this statement');
    throws(Error::class, $select->execute(...), 'the parameters of this statement');
    same(3, $bind(3) && $select->execute() ? $select->get_result()->fetch_column() : null);
});
echo "ok\n";
?>
--EXPECT--
ok
