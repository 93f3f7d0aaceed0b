--TEST--
A relative path leads into its task's directory
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use function Async\{await, awaitAll, spawn, suspend};

require __DIR__ . '/../support/init.php';

$root = realpath(scratch());
foreach (['a', 'bb', 'gone'] as $name) {
    mkdir("$root/$name");
    file_put_contents("$root/$name/name.php", "<?php return '$name';");
}
chdir("$root/a");

// PHP remembers the last file's status, and opcache where a path has led.
$look = fn () => [include './name.php', filesize('name.php') - strlen("<?php return '';")];
$visit = fn () => [chdir('../bb'), $look(), suspend(), $look(), chdir('../a')][3];
same([['bb', 2], ['a', 1]], awaitAll(spawn($visit), spawn($look)));

// A task whose directory has been removed does not find itself in another.
// A thread-safe PHP only remembers a path, so its getcwd() names a directory that is gone.
$task = spawn(fn () => [chdir("$root/gone"), suspend(), PHP_ZTS ? is_dir(getcwd()) : getcwd(), @file_put_contents('stray', 'x'), glob('*'), chdir("$root/a")]);
suspend();
unlink("$root/gone/name.php");
rmdir("$root/gone");
same([true, null, false, false, [], true], await($task));
same(["$root/a", ['name.php']], [getcwd(), glob('*')]);

// open_basedir holds for all, and keeps no task from the directory that it is in.
same([0, "[\"$root/bb\",[\"$root/a\",false]]"], script('$root = ' . var_export($root, true) . ';
chdir("$root/a");
echo json_encode(Async\awaitAll(
    Async\spawn(fn () => [chdir("$root/bb"), ini_set("open_basedir", "$root/bb"), Async\suspend(), getcwd()][3]),
    Async\spawn(fn () => [getcwd(), @file_get_contents("name.php")]),
), JSON_UNESCAPED_SLASHES);'));
echo "ok\n";
?>
--EXPECT--
ok
