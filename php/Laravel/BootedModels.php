<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use ArrayAccess;
use Async\Bridge\Property;
use Async\Mutex;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Events\Dispatcher;
use ReflectionMethod;
use ReflectionProperty;
use Throwable;

use function Async\Internal\changeForAll;
use function Async\isolate;

/**
 * Takes the place of Eloquent's list of booted models, which a new model asks first. One task boots a model for all, and the others wait
 * until it is done.
 *
 * @internal
 * @implements ArrayAccess<string, bool>
 */
final class BootedModels implements ArrayAccess
{
    private static ?ReflectionProperty $list = null;

    private readonly Mutex $lock;
    /** @var array<string, bool> What Eloquent has noted of the models that are booting. */
    private array $booting = [];
    /** Counts the times that the lock was taken or given back. */
    private int $turn = 1;
    /** Each task has its own. If it equals the turn, the task has the lock, or was spawned by one that has. */
    private int $ownTurn = 0;

    /** @param array<string, bool> $booted */
    private function __construct(private array $booted)
    {
        $this->lock = new Mutex();
        isolate($this, 'ownTurn');
    }

    /** Eloquent puts an array back whenever an application boots. */
    public static function install(): void
    {
        self::$list ??= new ReflectionProperty(Model::class, 'booted');
        /** @var array<string, bool>|self $booted */
        $booted = self::$list->getValue();
        if (is_array($booted)) {
            self::$list->setValue(null, new self($booted));
        }
    }

    public function offsetExists(mixed $offset): bool
    {
        if (isset($this->booted[$offset])) {
            return true;
        }
        if ($this->ownTurn === $this->turn && isset($this->booting[$offset])) {
            return $this->booting[$offset];
        }
        /** @var array{function: string, object?: object} $caller */
        $caller = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS, 2)[1];
        $model = $caller['function'] === 'bootIfNotBooted' ? $caller['object'] ?? null : null;
        if ($model instanceof Model) {
            $this->ownTurn === $this->turn ? $this->boot($model) : $this->lock->withLock(fn () => $this->bootInTurn($model));
        }
        return isset($this->booted[$offset]);
    }

    public function offsetGet(mixed $offset): bool
    {
        return $this->offsetExists($offset);
    }

    public function offsetSet(mixed $offset, mixed $value): void
    {
        isset($this->booting[$offset]) ? $this->booting[$offset] = true : $this->booted[$offset] = true;
    }

    public function offsetUnset(mixed $offset): void
    {
        unset($this->booted[$offset]);
    }

    private function bootInTurn(Model $model): void
    {
        $this->ownTurn = ++$this->turn;
        try {
            if (!isset($this->booted[$model::class])) {
                $this->boot($model);
            }
        } finally {
            $this->turn++;
        }
    }

    /** A boot that fails, as when its task is cancelled, is undone, and the next use of the model begins it again. */
    private function boot(Model $model): void
    {
        $dispatcher = self::dispatcher();
        [$before, $others] = [self::listeners($dispatcher), count($this->booted)];
        $scopes = self::scopes($model::class);
        $this->booting[$model::class] = false;
        try {
            (new ReflectionMethod($model, 'bootIfNotBooted'))->invoke($model);
        } catch (Throwable $failure) {
            // The listeners of another model, which this one has booted, must stay.
            if ($dispatcher !== null && count($this->booted) === $others) {
                self::replaceListeners($dispatcher, $before);
            }
            self::forget($model::class);
            self::replaceScopes($model::class, $scopes);
            throw $failure;
        } finally {
            unset($this->booting[$model::class]);
        }
        $this->booted[$model::class] = true;
        self::publishScopes($model::class, $scopes);
        if ($dispatcher !== null) {
            self::publish($dispatcher, $before, self::listeners($dispatcher));
        }
    }

    /** @return array<array-key, mixed> */
    private static function scopes(string $class): array
    {
        /** @var array<array-key, mixed> */
        return Property::array(Model::class, 'globalScopes')[$class] ?? [];
    }

    /** @param array<array-key, mixed> $scopes */
    private static function replaceScopes(string $class, array $scopes): void
    {
        Property::set(Model::class, 'globalScopes', [$class => $scopes] + Property::array(Model::class, 'globalScopes'));
    }

    /**
     * Each task has its own global scopes, and needs those that the model has added too.
     *
     * @param array<array-key, mixed> $before
     */
    private static function publishScopes(string $class, array $before): void
    {
        $scopes = array_diff_key(self::scopes($class), $before);
        if ($scopes === []) {
            return;
        }
        changeForAll(null, static function () use ($class, $scopes): void {
            if (array_diff_key($scopes, self::scopes($class)) !== []) {
                self::replaceScopes($class, self::scopes($class) + $scopes);
            }
        });
    }

    /**
     * Each task has its own listeners, and needs those of the model too.
     *
     * @param array<string, list<mixed>> $before
     * @param array<string, list<mixed>> $after
     */
    private static function publish(Dispatcher $dispatcher, array $before, array $after): void
    {
        $added = [];
        foreach ($after as $event => $listeners) {
            $added[$event] = array_slice($listeners, count($before[$event] ?? []));
        }
        $added = array_filter($added);
        if ($added === []) {
            return;
        }
        changeForAll($dispatcher, static function () use ($dispatcher, $added): void {
            $known = self::listeners($dispatcher);
            foreach ($added as $event => $listeners) {
                $isNew = fn (mixed $listener): bool => !in_array($listener, $known[$event] ?? [], true);
                $known[$event] = [...$known[$event] ?? [], ...array_filter($listeners, $isNew)];
            }
            self::replaceListeners($dispatcher, $known);
        });
    }

    /** @return array<string, list<mixed>> by the name of the event, or by its pattern */
    private static function listeners(?Dispatcher $dispatcher): array
    {
        /** @var array<string, list<mixed>> */
        return $dispatcher === null ? [] : Property::array($dispatcher, 'listeners') + Property::array($dispatcher, 'wildcards');
    }

    /** @param array<string, list<mixed>> $listeners */
    private static function replaceListeners(Dispatcher $dispatcher, array $listeners): void
    {
        $wildcards = array_filter($listeners, fn (string $event): bool => str_contains($event, '*'), ARRAY_FILTER_USE_KEY);
        Property::set($dispatcher, 'listeners', array_diff_key($listeners, $wildcards));
        Property::set($dispatcher, 'wildcards', $wildcards);
        Property::set($dispatcher, 'wildcardsCache', []);
    }

    /** withoutEvents() and Event::fake() put one in front that passes listeners on. */
    private static function dispatcher(): ?Dispatcher
    {
        /** @var object|null $dispatcher */
        $dispatcher = Model::getEventDispatcher();
        while ($dispatcher !== null && !$dispatcher instanceof Dispatcher) {
            /** @var object|null $dispatcher */
            $dispatcher = property_exists($dispatcher, 'dispatcher') ? (new ReflectionProperty($dispatcher, 'dispatcher'))->getValue($dispatcher) : null;
        }
        return $dispatcher;
    }

    private static function forget(string $class): void
    {
        foreach (array_filter(['booting', 'bootedCallbacks'], fn (string $name): bool => property_exists(Model::class, $name)) as $name) {
            Property::set(Model::class, $name, array_diff_key(Property::array(Model::class, $name), [$class => true]));
        }
    }
}
