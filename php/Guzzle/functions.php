<?php

// Guzzle calls this without a leading backslash, so it finds it before PHP's own. No other hook runs while a request is being made.

declare(strict_types=1);

namespace GuzzleHttp\Handler;

use Async\Bridge\Guzzle\Requester;
use CurlHandle;

/** @param array<int, mixed> $options */
function curl_setopt_array(CurlHandle $handle, array $options): bool
{
    return \curl_setopt_array($handle, Requester::bindCallbacks($options));
}
