--TEST--
The example and the page of the manual run
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$root, $db] = [dirname(__DIR__, 2), Database::named('pgsql')];
$php = [PHP_BINARY, '-ddisplay_errors=1', "-dauto_prepend_file=$root/php-tests/support/event-loops.php"];
[$code, $output] = run([...$php, "$root/examples/event-loops/amphp.php"], ['DB_DSN' => $db->dsn, 'DB_USER' => $db->user, 'DB_PASSWORD' => $db->password] + getenv());
same([0, 1], [$code, preg_match('/^\.+ 10 transactions$/', $output)], $output);

$login = ["'pgsql:host=127.0.0.1;dbname=app', 'app', 'secret'" => "'$db->dsn', '$db->user', '$db->password'", "require 'vendor/autoload.php';" => ''];
same(2, preg_match_all('/^```php vendor\n(.*?)^```\n\n```text\n(.*?)^```$/ms', file_get_contents("$root/docs/event-loops.md"), $examples, PREG_SET_ORDER));
foreach ($examples as [, $source, $expected]) {
    file_put_contents($file = scratch() . '/example.php', strtr($source, $login));
    same([0, $expected], run([...$php, $file]));
}
echo "ok\n";
?>
--EXPECT--
ok
