<?php

if (!getenv('EVENT_LOOPS_VENDOR')) {
    exit('skip set EVENT_LOOPS_VENDOR to a Composer vendor folder with revolt/event-loop, amphp/amp and react/event-loop');
}
