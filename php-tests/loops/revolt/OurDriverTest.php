<?php

namespace Revolt\EventLoop\Driver;

use Async\Bridge\Revolt\Driver;

class OurDriverTest extends DriverTest
{
    public function getFactory(): callable
    {
        return fn () => new Driver();
    }
}
