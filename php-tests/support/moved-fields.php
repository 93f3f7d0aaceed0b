<?php

// Builds the stock PDO drivers with a field added in front of each private field that the extension touches, as a patch
// release of PHP might. Each such build must be refused, and the unchanged one must work.
//
//   PHP_SOURCE=DIR scripts/with-servers "pgsql mysql" sh -c '"$PHP" php-tests/support/moved-fields.php'

require __DIR__ . '/init.php';

const TOUCHED = [
    'pgsql' => [
        'pdo_pgsql_db_handle' => ['server', 'einfo', 'lob_streams', 'notice_callback'],
        'pdo_pgsql_stmt' => [
            'H', 'result', 'cols', 'cursor_name', 'stmt_name', 'query', 'param_values', 'param_lengths', 'param_formats', 'param_types',
            'current_row', 'is_prepared',
        ],
    ],
    'mysql' => ['pdo_mysql_db_handle' => ['server', 'einfo'], 'pdo_mysql_stmt' => ['stmt']],
    'sqlite' => ['pdo_sqlite_db_handle' => ['db', 'funcs', 'collations'], 'pdo_sqlite_stmt' => ['H', 'stmt']],
];

/** Returns what a pooled query prints with that header. */
function queryWith(string $driver, string $header): string
{
    $folder = scratch();
    same([0, ''], run(['cp', '-rT', getenv('PHP_SOURCE') . "/ext/pdo_$driver", $folder]));
    file_put_contents("$folder/php_pdo_{$driver}_int.h", $header);
    $includes = explode(' ', trim(run([getenv('PHP_CONFIG') ?: 'php-config', '--includes'])[1]));
    $flags = ['-D_GNU_SOURCE', '-DPDO_USE_MYSQLND', '-DCOMPILE_DL_PDO_' . strtoupper($driver), '-I/usr/include/postgresql', ...$includes];
    $libraries = ['pgsql' => ['-lpq'], 'mysql' => [], 'sqlite' => ['-lsqlite3']][$driver];
    same([0, ''], run(['cc', '-w', '-shared', '-fPIC', ...$flags, '-o', "$folder/driver.so", ...glob("$folder/*.c"), ...$libraries]));
    $db = Database::named($driver);
    $options = '[PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_EMULATE_PREPARES => false]';
    $code = "try { \$s = (new PDO(\$argv[1], \$argv[2], \$argv[3], $options))->prepare('select 6 + ?'); \$s->execute([1]); echo \$s->fetchColumn(); }"
        . ' catch (PDOException $e) { echo $e->getMessage(); }';
    $extensions = array_map(fn ($name) => "-dextension=$name", ['pdo', 'mysqlnd', "$folder/driver.so", getenv('EXTENSION')]);
    [$status, $output] = run([PHP_BINARY, '-n', ...$extensions, '-r', $code, $db->dsn, (string) $db->user, (string) $db->password]);
    return "$status: $output";
}

$count = 0;
foreach (TOUCHED as $driver => $structs) {
    $header = file_get_contents(getenv('PHP_SOURCE') . "/ext/pdo_$driver/php_pdo_{$driver}_int.h");
    same('0: 7', queryWith($driver, $header));
    foreach ($structs as $struct => $fields) {
        foreach (PHP_VERSION_ID < 80400 ? array_diff($fields, ['notice_callback']) : $fields as $field) {
            // A flag can be pushed aside without the struct growing.
            $added = $field === 'is_prepared' ? 'bool' : 'void *';
            $moved = preg_replace("/^[^\\n;]*\\b$field;(?=[^{}]*} $struct;)/m", "$added added; $0", $header, count: $found);
            same(true, $found > 0, "$struct.$field is in the header");
            $output = queryWith($driver, $moved);
            same(1, preg_match("/^0: .*async_pool refuses the driver $driver, because pdo_/", $output), "$struct.$field: $output");
            $count++;
        }
    }
}
echo "$count moved fields were refused\n";
