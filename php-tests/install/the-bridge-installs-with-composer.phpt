--TEST--
The bridge installs with Composer from the repository that a release publishes
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$root = dirname(__DIR__, 2);
$version = phpversion('async_pool');
// Composer runs on the machine's own PHP, with its own extensions.
$environment = ['PATH' => '/usr/bin:/bin', 'COMPOSER_HOME' => scratch(), 'COMPOSER_ALLOW_SUPERUSER' => '1'];
$repository = scratch();
same([0, ''], run(['git', 'init', '--quiet', '--bare', '--initial-branch=main', $repository]));
same([0, ''], run(["$root/scripts/publish-bridge", "file://$repository"]));
holds(run(["$root/scripts/publish-bridge", "file://$repository"])[0] !== 0, 'a version is published only once');

$project = function (array $manifest) use ($environment, $repository, $version) {
    $folder = scratch();
    file_put_contents("$folder/composer.json", json_encode($manifest + ['repositories' => ['packagist.org' => false]]));
    foreach ([['config', 'repositories.bridge', 'vcs', "file://$repository"], ['require', "async-pool/bridge:~$version"]] as $command) {
        [$code, $output] = run(['composer', ...$command, '--no-interaction', "--working-dir=$folder"], $environment);
        same(0, $code, $output);
    }
    same($version, json_decode(file_get_contents("$folder/composer.lock"))->packages[0]->version);
    return $folder;
};
$php = [PHP_BINARY, '-derror_reporting=' . (E_ALL & ~E_DEPRECATED)];
$stock = ['PHP_INI_SCAN_DIR' => setting('STOCK_INI_SCAN_DIR')] + getenv();

$folder = $project(['autoload' => ['psr-0' => ['GuzzleHttp' => '/usr/share/php']]]);
$command = [...$php, '-r', "require '$folder/vendor/autoload.php'; echo GuzzleHttp\\Promise\\Utils::queue()::class;"];
same([0, 'Async\Bridge\Guzzle\TaskQueue'], run($command));
same([0, 'GuzzleHttp\Promise\TaskQueue'], run($command, $stock));

// Each application prints how many sessions three overlapping queries have used.
foreach (['laravel', 'symfony'] as $framework) {
    $command = [...$php, __DIR__ . "/$framework.inc", $project([])];
    same([0, '3'], run($command), $framework);
}

// The bridge of another series.
$bootstrap = "$folder/vendor/async-pool/bridge/bootstrap.php";
file_put_contents($bootstrap, preg_replace("/'\\d+\\.\\d+'/", "'7.3'", file_get_contents($bootstrap)));
[$code, $output] = run([...$php, "$folder/vendor/autoload.php"]);
same([255, true], [$code, str_contains($output, "async-pool/bridge 7.3 does not fit async_pool $version")], $output);
same([0, ''], run([...$php, "$folder/vendor/autoload.php"], $stock));

preg_match('/^## (.*)/m', file_get_contents("$root/CHANGELOG.md"), $newest);
same($version, $newest[1], 'the newest version in the changelog');
echo "ok\n";
?>
--EXPECT--
ok
