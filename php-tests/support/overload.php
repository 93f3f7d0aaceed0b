<?php

/**
 * Starts requests at the rate that $rateAt gives for each moment, each under a timeout, whether or not earlier ones have ended.
 * Returns the end and the duration of each one that has succeeded, in seconds.
 *
 * @return list<array{float, float}>
 */
function offer(Closure $request, Closure $rateAt, float $seconds, float $timeout): array
{
    [$start, $successes] = [hrtime(true), []];
    $clock = fn () => (hrtime(true) - $start) / 1e9;
    $attempt = function () use ($request, $timeout, $clock, &$successes) {
        try {
            $began = $clock();
            Async\timeout($timeout, $request);
            $successes[] = [$clock(), $clock() - $began];
        } catch (Async\TimeoutException) {
        }
    };
    Async\async(function () use ($attempt, $rateAt, $seconds, $clock) {
        for ($at = 0.0; $at < $seconds; $at += 1 / $rateAt($at)) {
            Async\delay(max(0, $at - $clock()));
            Async\spawn($attempt);
        }
    });
    return $successes;
}

/** Successes a second between two moments. */
function rateOf(array $successes, float $from, float $to): float
{
    return count(array_filter($successes, fn ($success) => $success[0] >= $from && $success[0] < $to)) / ($to - $from);
}

function percentile(array $values, float $share): float
{
    sort($values);
    return $values[(int) ($share * (count($values) - 1))];
}
