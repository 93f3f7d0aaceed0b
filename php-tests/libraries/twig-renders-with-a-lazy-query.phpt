--TEST--
Twig renders with a lazy query
--FILE--
<?php

require __DIR__ . '/init.inc';

$template = '{% macro cell(row, n) %}<{{ row.value(n) }}>{% endmacro %}{% set first %}{{ row.value(n) }}{% endset %}{{ first }}{{ _self.cell(row, n + 1) }}';
Database::servers(function (Database $db) use ($template) {
    $row = new class ($db->pooled(3)) {
        public function __construct(private PDO $pdo)
        {
        }

        public function value(int $number)
        {
            return scalar($this->pdo, "select $number");
        }
    };
    $twig = new Twig\Environment(new Twig\Loader\ArrayLoader(['page' => $template]));
    $pages = concurrently(10, fn ($number) => $twig->render('page', ['row' => $row, 'n' => $number]));
    same(array_map(fn ($number) => $number . '<' . ($number + 1) . '>', range(0, 9)), $pages);
});
echo "ok\n";
?>
--EXPECT--
ok
