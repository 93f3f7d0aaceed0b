--TEST--
The http and https wrappers yield
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$certificate = certificate();
$context = stream_context_create(['ssl' => ['cafile' => $certificate]]);
foreach ([httpServer(), httpServer($certificate)] as $url) {
    yields(fn ($seconds) => same('text', file_get_contents("$url/$seconds/text", context: $context)));
    yields(fn ($seconds) => same('text', fgets(fopen("$url/$seconds/text", 'r', context: $context))));
    yields(fn ($seconds) => same('HTTP/1.1 200 OK', get_headers("$url/$seconds/text", context: $context)[0]));
}
echo "ok\n";
?>
--EXPECT--
ok
