<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Illuminate\Contracts\Container\Container;

use function Async\isolate;

/**
 * What Laravel sets around a callback, which may wait. Each property comes with whether a new task starts with its parent's value.
 * Those that a version lacks are passed over.
 *
 * @internal
 */
final class SharedState
{
    private const STATIC = [
        'Illuminate\Database\Eloquent\Model' => [
            'unguarded' => true, 'dispatcher' => true, 'ignoreOnTouch' => true, 'ignoreTimestampsOn' => true, 'isBroadcasting' => true,
        ],
        'Illuminate\Database\Eloquent\Relations\Relation' => ['constraints' => false, 'constraintsForNestedRelations' => false],
        'Illuminate\Support\Number' => ['locale' => true, 'currency' => true],
    ];
    private const CONTAINER = ['buildStack' => false, 'with' => false];
    private const SERVICES = [
        'view' => [
            'renderCount' => false, 'renderedOnce' => false, 'sections' => false, 'sectionStack' => false, 'pushes' => false, 'prepends' => false,
            'pushStack' => false, 'componentStack' => false, 'componentData' => false, 'currentComponentData' => false, 'slots' => false,
            'slotStack' => false, 'loopsStack' => false, 'fragments' => false, 'fragmentStack' => false, 'translationReplacements' => false,
        ],
        'translator' => ['locale' => true],
        'events' => ['deferringEvents' => false, 'deferredEvents' => false, 'eventsToDefer' => false],
        'Illuminate\Log\Context\Repository' => ['data' => true, 'hidden' => true],
    ];

    public static function isolate(Container $app): void
    {
        foreach (self::STATIC as $class => $properties) {
            self::isolateIn($class, $properties);
        }
        self::isolateIn($app, self::CONTAINER);
        foreach (array_keys(self::SERVICES) as $name) {
            $isolate = static fn (object $service) => self::isolateService($name, $service);
            $app->afterResolving($name, $isolate);
            if ($app->resolved($name)) {
                /** @var object $service */
                $service = $app->make($name);
                $isolate($service);
            }
        }
    }

    /** @param key-of<self::SERVICES> $name */
    public static function isolateService(string $name, object $service): void
    {
        self::isolateIn($service, self::SERVICES[$name]);
    }

    /** @param array<string, bool> $properties */
    public static function isolateIn(object|string $target, array $properties): void
    {
        foreach ($properties as $name => $isInherited) {
            if (property_exists($target, $name)) {
                isolate($target, $name, $isInherited);
            }
        }
    }
}
