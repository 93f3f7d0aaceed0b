<?php

// Loads Revolt, AMPHP and ReactPHP's loop from the Composer vendor folder in EVENT_LOOPS_VENDOR, and then the bridge.

require_once __DIR__ . '/libraries.php';
require_once getenv('EVENT_LOOPS_VENDOR') . '/autoload.php';
require_once 'React/Promise/autoload.php';
require_once __DIR__ . '/../../php/bootstrap.php';
