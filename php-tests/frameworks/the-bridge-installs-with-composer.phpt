--TEST--
The bridge installs with Composer
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$folder = scratch();
$repositories = [['type' => 'path', 'url' => realpath(__DIR__ . '/../../php'), 'options' => ['symlink' => false]], ['packagist.org' => false]];
$project = ['repositories' => $repositories, 'autoload' => ['psr-0' => ['GuzzleHttp' => '/usr/share/php']]];
file_put_contents("$folder/composer.json", json_encode($project));
// Composer runs on the machine's own PHP, with its own extensions.
$environment = ['PATH' => '/usr/bin:/bin', 'COMPOSER_HOME' => "$folder/home", 'COMPOSER_ALLOW_SUPERUSER' => '1', 'COMPOSER_DISABLE_NETWORK' => '1'];
[$code, $output] = run(['composer', 'require', 'async-pool/bridge', '--no-interaction', "--working-dir=$folder"], $environment);
same(0, $code, $output);

$program = "require '$folder/vendor/autoload.php'; echo GuzzleHttp\\Promise\\Utils::queue()::class, ' ', (int) class_exists(Async\\Bridge\\Nesting::class);";
$command = [PHP_BINARY, '-derror_reporting=' . (E_ALL & ~E_DEPRECATED), '-r', $program];
same([0, 'Async\Bridge\Guzzle\TaskQueue 1'], run($command));
same([0, 'GuzzleHttp\Promise\TaskQueue 1'], run($command, ['PHP_INI_SCAN_DIR' => setting('STOCK_INI_SCAN_DIR')] + getenv()));
echo "ok\n";
?>
--EXPECT--
ok
