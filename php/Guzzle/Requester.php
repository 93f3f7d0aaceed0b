<?php

declare(strict_types=1);

namespace Async\Bridge\Guzzle;

use Async\Internal\Inheritance;
use Async\Task;
use Closure;
use GuzzleHttp\Handler\CurlMultiHandler;
use GuzzleHttp\Handler\EasyHandle;
use GuzzleHttp\Promise\Utils;
use GuzzleHttp\TransferStats;
use ReflectionFunction;
use WeakReference;

/**
 * The task that has made a request. On a shared client another task may drive the transfer, and must not run its callbacks.
 * Those that only report go into the requester's queue. Those whose answer curl needs at once go to a deputy.
 *
 * @internal
 */
final class Requester
{
    /** From CurlMultiHandler::__invoke() down to bindCallbacks(), with room for factories that wrap others. */
    private const MOST_FRAMES = 8;
    /** libcurl numbers the options that take a function from 20000 on. */
    private const FUNCTION_OPTIONS = 2;

    /** @var WeakReference<Task> A strong reference would keep its failure waiting for somebody to await it. */
    private readonly WeakReference $task;
    public readonly ?Inheritance $settings;
    private ?Deputy $deputy = null;
    private int $queuedReports = 0;

    private function __construct()
    {
        [$this->task, $this->settings] = [WeakReference::create(Task::current()), Inheritance::capture()];
    }

    /** Guzzle keeps a request's options when it sends the request again by itself. */
    public static function of(EasyHandle $easy): ?self
    {
        /** @var self|null */
        return $easy->options[self::class] ?? null;
    }

    /**
     * @param array<int, mixed> $curlOptions those that Guzzle has made for a request
     * @return array<int, mixed>
     */
    public static function bindCallbacks(array $curlOptions): array
    {
        /** @var list<array{class?: string}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, self::MOST_FRAMES);
        /** @var Closure|null $onHeader */
        $onHeader = $curlOptions[CURLOPT_HEADERFUNCTION] ?? null;
        if (!$onHeader instanceof Closure || !in_array(CurlMultiHandler::class, array_column($frames, 'class'), true)) {
            return $curlOptions;
        }
        /** @var EasyHandle|null $easy */
        $easy = (new ReflectionFunction($onHeader))->getClosureUsedVariables()['easy'] ?? null;
        if ($easy === null) {
            return $curlOptions;
        }
        $requester = self::of($easy) ?? self::claim($easy);
        foreach (array_keys($curlOptions) as $option) {
            if (intdiv($option, 10000) === self::FUNCTION_OPTIONS && is_callable($curlOptions[$option])) {
                $curlOptions[$option] = $requester->bind($easy, $option, $curlOptions[$option](...));
            }
        }
        return $curlOptions;
    }

    public function finish(): void
    {
        $this->deputy?->dismiss();
    }

    private static function claim(EasyHandle $easy): self
    {
        $easy->options[self::class] = $requester = new self();
        /** @var callable(TransferStats): mixed|null $onStats */
        $onStats = $easy->options['on_stats'] ?? null;
        if (is_callable($onStats)) {
            $easy->options['on_stats'] = static fn (TransferStats $stats) => $requester->report(static function () use ($onStats, $stats): void {
                $onStats($stats);
                // Guzzle does so after this callback, but has gone on if the callback was queued.
                $body = $stats->getResponse()?->getBody();
                if ($body !== null && $body->isSeekable()) {
                    $body->rewind();
                }
            });
        }
        return $requester;
    }

    private function bind(EasyHandle $easy, int $option, Closure $callback): Closure
    {
        if (!isset($easy->options['curl'][$option])) {
            if ($option === CURLOPT_PROGRESSFUNCTION) {
                return fn (mixed ...$arguments): mixed => $this->report(static fn (): mixed => $callback(...$arguments));
            }
            // Without these options, Guzzle's own callbacks run none of the script's code.
            $needs = [CURLOPT_HEADERFUNCTION => 'on_headers', CURLOPT_WRITEFUNCTION => 'sink'][$option] ?? null;
            if ($needs !== null && !isset($easy->options[$needs])) {
                return $callback;
            }
        }
        $deputy = $this->deputy ??= new Deputy($this->settings);
        return fn (mixed ...$arguments): mixed => $this->isRunning()
            ? $callback(...$arguments)
            : $deputy->call(static fn (): mixed => $callback(...$arguments));
    }

    private function isRunning(): bool
    {
        return $this->task->get() === Task::current();
    }

    /** Reports keep their order. */
    private function report(Closure $report): mixed
    {
        $queue = Utils::queue();
        if (!$queue instanceof TaskQueue || ($this->isRunning() && $this->queuedReports === 0)) {
            return $report();
        }
        $this->queuedReports++;
        $queue->addFor($this->task->get(), $this->settings, function () use ($report): void {
            $this->queuedReports--;
            $report();
        });
        return null;
    }
}
