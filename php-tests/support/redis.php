<?php

function redisPool(array $config = [], int $max = 1)
{
    return Async\Pool::redis($config + ['port' => setting('TEST_REDIS_PORT')], $max);
}

function plainRedis(?int $port = null)
{
    ($redis = new Redis())->connect('127.0.0.1', $port ?? (int) setting('TEST_REDIS_PORT'));
    return $redis;
}

function redisSession(Redis $redis)
{
    return $redis->rawCommand('client', 'id');
}
