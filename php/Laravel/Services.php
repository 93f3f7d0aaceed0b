<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Bridge\Property;
use Illuminate\Container\Container;
use Illuminate\Contracts\Cache\Factory as Caches;
use Illuminate\Contracts\Config\Repository;
use Illuminate\Contracts\Mail\Factory as Mailers;
use ReflectionProperty;
use WeakMap;

use function Async\Internal\addServiceRules;
use function Async\Internal\beforeSpawn;
use function Async\Internal\changeForAll;
use function Async\Internal\isolateServices;
use function Async\Internal\isWrittenForTasks;
use function Async\isolate;

/** Gives each task its own state of the container's services. See docs/laravel.md. */
final class Services
{
    /** Tasks share the objects of these classes, interfaces and namespaces, and the objects in their properties. */
    private const SHARED = [
        // These keep their tasks apart themselves.
        'Async\Bridge\Laravel\Pools', 'Async\Bridge\Laravel\OpenConnections', 'Async\Bridge\Laravel\RedisProxy', 'Async\Bridge\Laravel\Worker',
        'Async\Bridge\Laravel\TaskTransactions', 'Async\Bridge\RequestBoundary', 'Async\Bridge\Level', 'Async\Bridge\Nesting', 'Async\Bridge\Doctrine\\', 'Async\Bridge\Guzzle\\',
        // These are data, or the code that spawns the tasks.
        'Illuminate\Database\Eloquent\Model', 'Illuminate\Contracts\Queue\Job', 'Illuminate\Routing\Route', 'Illuminate\Routing\RouteCollectionInterface',
        'Symfony\Component\HttpFoundation\Response', 'Symfony\Component\Console\\', 'Composer\\',
        // These collect what is written to them.
        ...self::OF_REQUEST, self::DEFERRED, 'Illuminate\Cache\ArrayStore', 'Illuminate\Mail\Transport\ArrayTransport', 'Illuminate\Support\Testing\Fakes\\',
        'Illuminate\Contracts\Debug\ExceptionHandler', 'Monolog\Handler\HandlerInterface', 'Mockery\\', 'PHPUnit\\',
        // These mirror the state of a connection.
        'Illuminate\Database\Connection', 'Doctrine\DBAL\\', 'Doctrine\ORM\\', 'Doctrine\Persistence\\', 'GuzzleHttp\Handler\\', 'Predis\\',
        'Symfony\Component\HttpClient\\', 'Twig\Environment', 'Amp\\', 'React\\', 'Revolt\\',
    ];
    /** The tasks of a web request or a command share these, and jobs do not. */
    private const OF_REQUEST = [
        'Illuminate\Contracts\Session\Session', 'Illuminate\Cookie\CookieJar', 'Symfony\Component\HttpFoundation\Request',
        'Symfony\Component\Console\Application', 'Symfony\Component\Console\Command\Command',
    ];
    private const DEFERRED = 'Illuminate\Support\Defer\DeferredCallbackCollection';
    /** A task starts with the default of these properties, and not with its parent's value. A version may lack some. */
    private const FRESH = [
        'Illuminate\Container\Container' => ['buildStack', 'with'],
        'Illuminate\Events\Dispatcher' => ['deferringEvents', 'deferredEvents', 'eventsToDefer'],
        'Illuminate\View\Factory' => [
            'renderCount', 'renderedOnce', 'sections', 'sectionStack', 'pushes', 'prepends', 'pushStack', 'componentStack', 'componentData',
            'currentComponentData', 'slots', 'slotStack', 'loopsStack', 'fragments', 'fragmentStack', 'translationReplacements',
        ],
        // So each task connects for itself.
        'Swift_Transport_AbstractSmtpTransport' => ['started'],
        'Symfony\Component\Mailer\Transport\Smtp\SmtpTransport' => ['started'],
    ];
    private const SHARED_PROPERTIES = [
        'Illuminate\Foundation\Application' => ['terminatingCallbacks'],
        'Illuminate\Http\Client\Factory' => ['recorded'],
        'Illuminate\Http\Client\ResponseSequence' => ['responses'],
    ];
    /** Properties of shared objects and static ones, which are set around a callback or refer to services. Each comes with whether it is inherited. */
    private const ISOLATED = [
        'Carbon\AbstractTranslator' => ['singletons' => true],
        'Carbon\Carbon' => ['translator' => true, 'testNow' => true],
        'Carbon\CarbonImmutable' => ['translator' => true, 'testNow' => true],
        'Carbon\CarbonInterval' => ['translator' => true],
        'Carbon\CarbonPeriod' => ['translator' => true],
        'Carbon\FactoryImmutable' => ['defaultInstance' => true],
        'Illuminate\Console\Application' => ['lastOutput' => true],
        'Illuminate\Console\Command' => ['input' => true, 'output' => true, 'components' => true],
        'Illuminate\Container\Container' => ['instance' => true],
        'Illuminate\Database\Eloquent\Model' => [
            'unguarded' => true, 'dispatcher' => true, 'resolver' => true, 'encrypter' => true, 'ignoreOnTouch' => true,
            'ignoreTimestampsOn' => true, 'isBroadcasting' => true, 'globalScopes' => true, 'modelsShouldPreventLazyLoading' => true,
        ],
        'Illuminate\Database\Eloquent\Relations\Relation' => ['constraints' => false, 'constraintsForNestedRelations' => false],
        'Illuminate\Mail\Markdown' => ['withSecuredEncoding' => true],
        'Illuminate\Pagination\AbstractPaginator' => ['currentPageResolver' => true],
        'Illuminate\Queue\Queue' => ['createPayloadCallbacks' => true],
        'Illuminate\Support\EncodedHtmlString' => ['encodeUsingFactory' => true],
        'Illuminate\Support\Facades\Facade' => ['app' => true, 'resolvedInstance' => true],
        'Illuminate\Support\Number' => ['locale' => true, 'currency' => true],
        'Illuminate\Support\Once' => ['instance' => false],
        'Illuminate\View\Component' => ['factory' => true, 'bladeViewCache' => true],
        'Illuminate\View\DynamicComponent' => ['compiler' => true, 'componentClasses' => true],
    ];
    /** These of them have services that the container may not lead to. */
    private const ROOTS = ['singletons', 'translator', 'defaultInstance', 'resolvedInstance'];

    /** @var list<ReflectionProperty>|null */
    private static ?array $roots = null;
    /** @var list<string> */
    private static array $shared = [];
    /** @var WeakMap<Container, bool>|null Those that have had a task spawned. */
    private static ?WeakMap $prepared = null;

    /** All tasks get one and the same object of each of these classes or interfaces, with its changes. Call it before a task is spawned. */
    public static function share(string ...$classes): void
    {
        $classes = array_map(fn (string $class): string => ltrim($class, '\\'), array_values($classes));
        array_push(self::$shared, ...$classes);
        if (extension_loaded('async_pool')) {
            addServiceRules(array_fill_keys($classes, null));
        }
    }

    /**
     * A script that spawns no task pays for none of the isolation.
     *
     * @internal
     */
    public static function install(): void
    {
        if (self::$prepared !== null) {
            return;
        }
        self::$prepared = new WeakMap();
        /** @var list<string> $shared */
        $shared = self::SHARED;
        addServiceRules(array_fill_keys($shared, null));
        addServiceRules(array_map(fn (array $properties): array => array_fill_keys($properties, 'fresh'), self::FRESH));
        addServiceRules(array_map(fn (array $properties): array => array_fill_keys($properties, 'shared'), self::SHARED_PROPERTIES));
        beforeSpawn(static function (): void {
            $roots = [];
            foreach (self::$roots ??= self::isolateProperties() as $root) {
                $roots[] = $root->getValue();
            }
            isolateServices($roots);
            BootedModels::install();
            self::prepare(Container::getInstance());
        });
    }

    /**
     * The process is to run jobs, which have no request in common.
     *
     * @internal
     */
    public static function separateJobs(Container $app): void
    {
        addServiceRules(array_fill_keys(self::OF_REQUEST, []));
        // An earlier spawn may have passed them over.
        isolateServices(Property::array($app, 'instances'));
    }

    /**
     * Whether the application means all tasks to have that one object.
     *
     * @internal
     */
    public static function isShared(object $service): bool
    {
        return isWrittenForTasks($service) || array_filter(self::$shared, fn (string $class): bool => $service instanceof $class) !== [];
    }

    /** @return list<ReflectionProperty> the roots */
    private static function isolateProperties(): array
    {
        $roots = [];
        foreach (self::ISOLATED as $class => $properties) {
            foreach (array_filter($properties, fn (string $name): bool => property_exists($class, $name), ARRAY_FILTER_USE_KEY) as $name => $isInherited) {
                isolate($class, $name, $isInherited);
                $roots[] = in_array($name, self::ROOTS, true) ? new ReflectionProperty($class, $name) : null;
            }
        }
        return array_values(array_filter($roots));
    }

    private static function prepare(Container $app): void
    {
        if (!isset(self::$prepared[$app]) && self::$prepared !== null) {
            self::$prepared[$app] = $app->bound(Pools::class);
            if (self::$prepared[$app]) {
                self::buildSharedSingletonsOnce($app);
                self::openStoresInMemory($app);
            }
        }
        if (self::$prepared[$app] ?? false) {
            // One that a child made would be the child's own.
            if ($app->bound(self::DEFERRED)) {
                $app->make(self::DEFERRED);
            }
            isolateServices([$app]);
        }
    }

    /** A singleton that a task builds is otherwise its own, and each task would have a pool or a semaphore to itself. */
    private static function buildSharedSingletonsOnce(Container $app): void
    {
        $app->afterResolving(static function (mixed $service, Container $app): void {
            if (!is_object($service) || !self::isShared($service)) {
                return;
            }
            $names = array_diff(array_keys(Property::array($app, 'instances'), $service, true), Property::array($app, 'scopedInstances'));
            changeForAll($app, static function () use ($app, $names, $service): void {
                $missing = array_filter($names, fn (int|string $name): bool => !$app->resolved((string) $name));
                Property::set($app, 'instances', Property::array($app, 'instances') + array_fill_keys($missing, $service));
            });
        });
    }

    /** What a task wrote to one that it had opened itself would go with that task. */
    private static function openStoresInMemory(Container $app): void
    {
        /** @var Repository $config */
        $config = $app->make('config');
        /** @var array<array-key, array{driver?: string}> $stores */
        $stores = $app->bound('cache') ? $config->get('cache.stores', []) : [];
        foreach ($stores as $name => $store) {
            if (($store['driver'] ?? null) === 'array') {
                /** @var Caches $caches */
                $caches = $app->make('cache');
                $caches->store((string) $name);
            }
        }
        if ($app->bound('mail.manager') && $config->get("mail.mailers.{$config->get('mail.default')}.transport") === 'array') {
            /** @var Mailers $mailers */
            $mailers = $app->make('mail.manager');
            $mailers->mailer();
        }
    }
}
