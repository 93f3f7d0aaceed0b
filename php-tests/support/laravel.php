<?php

require __DIR__ . '/libraries.php';
require 'Illuminate/autoload.php';

/** A connection as config/database.php has it. */
function laravelConnection(Database $db, array $settings = []): array
{
    $name = preg_match('/dbname=([^;]*)/', $db->dsn, $match) ? $match[1] : substr($db->dsn, strlen('sqlite:'));
    $server = $db->driver === 'sqlite' ? [] : ['host' => '127.0.0.1', 'port' => $db->port(), 'username' => $db->user, 'password' => $db->password];
    $db->driver === 'sqlite' && touch($name);
    return $settings + $server + ['driver' => $db->driver, 'database' => $name, 'prefix' => ''];
}

/** Laravel's database layer without an application. The default connection is the one named default. */
function laravelCapsule(array $connections): Async\Bridge\Laravel\Capsule
{
    $capsule = new Async\Bridge\Laravel\Capsule();
    array_map($capsule->addConnection(...), $connections, array_keys($connections));
    // As with an application, static properties would keep its cycles from the collector.
    register_shutdown_function(function () {
        Illuminate\Database\Eloquent\Model::unsetConnectionResolver();
        Illuminate\Database\Eloquent\Model::unsetEventDispatcher();
        (new ReflectionProperty(Illuminate\Database\Capsule\Manager::class, 'instance'))->setValue(null, null);
        // What isolate() holds for a freed connection goes at the next switch between tasks.
        gc_collect_cycles();
        inTask(fn () => null);
    });
    return $capsule;
}

/** An application is full of cycles, and static properties keep it from the collector. Valgrind would report it as a leak. */
function dismantle(WeakReference $app)
{
    $empty = function () {
        foreach (array_keys(get_object_vars($this)) as $name) {
            unset($this->$name);
        }
    };
    foreach (array_filter([$app->get()?->make('events'), $app->get()]) as $object) {
        $empty->call($object);
    }
    Illuminate\Support\Facades\Facade::clearResolvedInstances();
    Illuminate\Support\Facades\Facade::setFacadeApplication(null);
    Illuminate\Container\Container::setInstance();
    Illuminate\Database\Eloquent\Model::unsetConnectionResolver();
    Illuminate\Console\Application::forgetBootstrappers();
    if (class_exists(Carbon\Carbon::class, false)) {
        (new ReflectionProperty(Carbon\Carbon::class, 'translator'))->setValue(null, null);
        (new ReflectionProperty(Carbon\AbstractTranslator::class, 'singletons'))->setValue(null, []);
    }
    // A worker leaves its handlers in place. FPM has neither pcntl nor its constants.
    foreach (extension_loaded('pcntl') ? [SIGINT, SIGQUIT, SIGTERM, SIGUSR2, SIGCONT] : [] as $signal) {
        pcntl_signal($signal, SIG_DFL);
    }
}

/** A booted application. The first connection is the default, and holds the queue, the cache and the sessions. */
function laravelApplication(array $connections, bool $hasProvider = true): Illuminate\Foundation\Application
{
    $app = new Illuminate\Foundation\Application('/nowhere');
    // Only for valgrind, or it would be part of each request that the benchmark times.
    if (getenv('USE_ZEND_ALLOC') === '0') {
        register_shutdown_function(dismantle(...), WeakReference::create($app));
    }
    $app->instance('env', 'testing');
    $app->instance('config', new Illuminate\Config\Repository([
        'app' => ['locale' => 'en', 'fallback_locale' => 'en'],
        'database' => ['default' => array_key_first($connections), 'connections' => $connections],
        'queue' => [
            'default' => 'database',
            'connections' => ['database' => ['driver' => 'database', 'table' => 'app_jobs', 'queue' => 'default', 'retry_after' => 600]],
            'failed' => ['driver' => 'database', 'database' => array_key_first($connections), 'table' => 'app_failed'],
        ],
        'cache' => ['default' => 'database', 'stores' => ['database' => ['driver' => 'database', 'table' => 'app_cache']]],
    ]));
    Illuminate\Support\Facades\Facade::clearResolvedInstances();
    Illuminate\Support\Facades\Facade::setFacadeApplication($app);
    $app->instance(Illuminate\Contracts\Debug\ExceptionHandler::class, new class ($app) extends Illuminate\Foundation\Exceptions\Handler {
        public array $reported = [];

        public function report(Throwable $e)
        {
            $this->reported[] = $e->getMessage();
        }
    });
    $app->bind(Illuminate\Contracts\Foundation\MaintenanceMode::class, Illuminate\Foundation\FileBasedMaintenanceMode::class);
    foreach (['Bus', 'Cache', 'Database', 'Filesystem', 'Queue', 'Translation', 'View'] as $part) {
        $app->register("Illuminate\\$part\\{$part}ServiceProvider");
    }
    $hasProvider && $app->register(Async\Bridge\Laravel\PoolServiceProvider::class);
    $app->boot();
    return $app;
}

/** Makes the tables of the queue, the cache and the sessions anew, with the schema builder. */
function laravelTables(Illuminate\Foundation\Application $app)
{
    $tables = [
        'app_jobs' => fn ($t) => [$t->id(), $t->string('queue')->index(), $t->text('payload'), $t->integer('attempts'), $t->integer('reserved_at')->nullable(), $t->integer('available_at'), $t->integer('created_at')],
        'app_failed' => fn ($t) => [$t->id(), $t->text('connection'), $t->text('queue'), $t->text('payload'), $t->text('exception'), $t->timestamp('failed_at')->nullable()],
        'app_cache' => fn ($t) => [$t->string('key', 100)->primary(), $t->text('value'), $t->integer('expiration')],
        'app_sessions' => fn ($t) => [$t->string('id', 100)->primary(), $t->integer('user_id')->nullable(), $t->text('payload'), $t->integer('last_activity')],
    ];
    foreach ($tables as $name => $columns) {
        $app['db']->connection()->getSchemaBuilder()->dropIfExists($name);
        $app['db']->connection()->getSchemaBuilder()->create($name, $columns);
    }
}

/** Runs queue:concurrent, or queue:work for null, until the queue is empty. Returns the exit status. */
function laravelWorker(Illuminate\Foundation\Application $app, ?int $tasks, array $options = [])
{
    $command = $tasks === null
        ? new Illuminate\Queue\Console\WorkCommand($app['queue.worker'], $app['cache.store'])
        : $app->make(Async\Bridge\Laravel\WorkCommand::class);
    $command->setLaravel($app);
    $options += ['--stop-when-empty' => true, '--sleep' => 0] + ($tasks === null ? [] : ['--tasks' => $tasks]);
    return $command->run(new Symfony\Component\Console\Input\ArrayInput(array_filter($options, fn ($value) => $value !== false)), new Symfony\Component\Console\Output\NullOutput());
}
