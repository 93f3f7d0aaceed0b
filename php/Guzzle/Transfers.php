<?php

declare(strict_types=1);

namespace Async\Bridge\Guzzle;

use Async\Internal\Inheritance;
use Async\Task;
use GuzzleHttp\Handler\CurlFactoryInterface;
use GuzzleHttp\Handler\CurlMultiHandler;
use GuzzleHttp\Handler\EasyHandle;
use Psr\Http\Message\RequestInterface;
use ReflectionProperty;
use WeakMap;
use WeakReference;

use function Async\Internal\configurerOf;

/**
 * On a shared client, whichever task waits finishes everybody's transfers. Guzzle releases a transfer's handle just before it settles
 * the promise, so a wrapper around its factory of handles learns whose callbacks come next.
 *
 * @internal
 */
final class Transfers implements CurlFactoryInterface
{
    /** From CurlMultiHandler::processMessages() down to ownerOfCallback(). */
    private const MOST_FRAMES = 6;
    /** Guzzle keeps a request's options when it sends the request again by itself. */
    private const OWNER = self::class;

    /**
     * For a task that has just finished a transfer: its owner, or false if that has ended, and the owner's settings.
     *
     * @var WeakMap<Task, array{WeakReference<Task>|false, ?Inheritance}>|null
     */
    private static ?WeakMap $owners = null;

    private function __construct(private readonly CurlFactoryInterface $inner)
    {
    }

    public static function wrapFactoryOf(CurlMultiHandler $handler): void
    {
        $property = new ReflectionProperty(CurlMultiHandler::class, 'factory');
        /** @var CurlFactoryInterface $factory */
        $factory = $property->getValue($handler);
        if (!$factory instanceof self) {
            $property->setValue($handler, new self($factory));
        }
    }

    /**
     * If a callback is being queued because a transfer has finished: its task, unless that has ended, and that task's settings.
     *
     * @return array{?Task, ?Inheritance}|null
     */
    public static function ownerOfCallback(): ?array
    {
        $current = Task::current();
        $owner = self::$owners[$current] ?? null;
        if ($owner === null) {
            return null;
        }
        self::$owners?->offsetUnset($current);
        // The entry is stale if that transfer's promise had no callback.
        /** @var list<array{function: string}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, self::MOST_FRAMES);
        return in_array('processMessages', array_column($frames, 'function'), true) ? [($owner[0] ?: null)?->get(), $owner[1]] : null;
    }

    /** @param array<array-key, mixed> $options */
    public function create(RequestInterface $request, array $options): EasyHandle
    {
        return $this->inner->create($request, $options);
    }

    public function release(EasyHandle $easy): void
    {
        // A strong reference would keep the owner's failure waiting for somebody to await it.
        $configurer = is_object($easy->handle) ? configurerOf($easy->handle) : null;
        /** @var WeakReference<Task>|false $owner */
        $owner = $easy->options[self::OWNER] ??= $configurer === null ? false : WeakReference::create($configurer);
        unset($configurer);
        $this->inner->release($easy);
        $requester = Requester::of($easy);
        $requester?->finish();
        /** @var WeakMap<Task, array{WeakReference<Task>|false, ?Inheritance}> $owners */
        $owners = self::$owners ??= new WeakMap();
        $owners[Task::current()] = [$owner, $requester?->settings];
    }
}
