<?php

// Loads Debian's copies of the libraries, and then the bridge as Composer would.

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/libraries.php';

foreach (['GuzzleHttp', 'Monolog', 'Predis', 'Symfony/Component/HttpClient', 'Twig'] as $library) {
    require "$library/autoload.php";
}
require __DIR__ . '/../../php/bootstrap.php';
