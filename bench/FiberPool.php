<?php

declare(strict_types=1);

/** The baseline in plain PHP: a fair pool and the smallest scheduler that it needs. */
final class FiberPool
{
    /** @var SplQueue<Fiber> */
    private static SplQueue $ready;
    /** @var list<object> */
    private array $idle = [];
    /** @var SplQueue<Fiber> */
    private SplQueue $waiters;
    /** @var array<int, object> */
    private array $grants = [];

    public function __construct(private Closure $factory, private int $room)
    {
        $this->waiters = new SplQueue();
        self::$ready ??= new SplQueue();
    }

    public static function spawn(Closure $body): Fiber
    {
        return self::$ready[] = new Fiber($body);
    }

    public static function suspend(): void
    {
        self::$ready[] = Fiber::getCurrent();
        Fiber::suspend();
    }

    public static function run(): void
    {
        while (!self::$ready->isEmpty()) {
            $fiber = self::$ready->dequeue();
            $fiber->isStarted() ? $fiber->resume() : $fiber->start();
        }
    }

    public function acquire(): object
    {
        if ($this->idle) {
            return array_pop($this->idle);
        }
        if ($this->room > 0) {
            $this->room--;
            return ($this->factory)();
        }
        $key = spl_object_id($this->waiters[] = Fiber::getCurrent());
        Fiber::suspend();
        $object = $this->grants[$key];
        unset($this->grants[$key]);
        return $object;
    }

    public function release(object $object): void
    {
        if ($this->waiters->isEmpty()) {
            $this->idle[] = $object;
        } else {
            $this->grants[spl_object_id(self::$ready[] = $this->waiters->dequeue())] = $object;
        }
    }

    public function with(Closure $body): mixed
    {
        $object = $this->acquire();
        try {
            return $body($object);
        } finally {
            $this->release($object);
        }
    }
}
