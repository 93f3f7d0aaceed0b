<?php

require __DIR__ . '/assertions.php';
require __DIR__ . '/processes.php';
require __DIR__ . '/Database.php';
require __DIR__ . '/Proxy.php';
require __DIR__ . '/clickhouse.php';
