<?php

// Installs our driver, unless the user has chosen one.

declare(strict_types=1);

use Async\Bridge\Revolt\Driver;
use Revolt\EventLoop;
use Revolt\EventLoop\Driver\TracingDriver;

if (!getenv('REVOLT_DRIVER') && !(new ReflectionProperty(EventLoop::class, 'driver'))->isInitialized()) {
    EventLoop::setDriver(getenv('REVOLT_DRIVER_DEBUG_TRACE') ? new TracingDriver(new Driver()) : new Driver());
}
