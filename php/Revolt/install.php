<?php

// Installs our driver, unless the user has chosen one, and gives each task its own values of a FiberLocal.

declare(strict_types=1);

use Async\Bridge\Revolt\Driver;
use Async\Bridge\Revolt\TaskLocal;
use Revolt\EventLoop;
use Revolt\EventLoop\Driver\TracingDriver;
use Revolt\EventLoop\FiberLocal;

if (!class_exists(FiberLocal::class, false)) {
    class_alias(TaskLocal::class, FiberLocal::class);
} elseif (property_exists(FiberLocal::class, 'mainFiber')) {
    // It is preloaded, or in use already. This has the same effect, but slows every switch and every callback down.
    $standIn = new ReflectionProperty(FiberLocal::class, 'mainFiber');
    /** @var Fiber|null $ofMainScript */
    $ofMainScript = $standIn->getValue();
    $standIn->setValue(null, null);
    Async\isolate(FiberLocal::class, 'mainFiber', inherit: false);
    $standIn->setValue(null, $ofMainScript);
    unset($standIn, $ofMainScript);
}

if (!getenv('REVOLT_DRIVER') && !(new ReflectionProperty(EventLoop::class, 'driver'))->isInitialized()) {
    EventLoop::setDriver(getenv('REVOLT_DRIVER_DEBUG_TRACE') ? new TracingDriver(new Driver()) : new Driver());
}
