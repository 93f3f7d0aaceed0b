<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Illuminate\Container\Container;
use Illuminate\Contracts\Cache\Repository as Cache;
use Illuminate\Contracts\Config\Repository;
use Illuminate\Queue\Console\WorkCommand as StockCommand;
use Illuminate\Queue\Worker as StockWorker;
use InvalidArgumentException;
use Symfony\Component\Console\Attribute\AsCommand;

/** queue:work with one more option, for how many jobs run at a time. */
#[AsCommand(name: 'queue:concurrent')]
final class WorkCommand extends StockCommand
{
    /** @var string */
    protected $description = 'Process several jobs of the queue at a time, each in a task';

    public static function create(Container $app): self
    {
        /** @var StockWorker $stock */
        $stock = $app->make('queue.worker');
        /** @var Cache $cache */
        $cache = $app->make('cache.store');
        return new self(Worker::fromStock($stock, $app), $cache);
    }

    protected function configureUsingFluentDefinition(): void
    {
        $this->signature = str_replace('queue:work', 'queue:concurrent', $this->signature) . ' {--tasks=10 : How many jobs run at a time}';
        parent::configureUsingFluentDefinition();
    }

    /**
     * @param string $connection
     * @param string $queue
     */
    protected function runWorker(mixed $connection, mixed $queue): mixed
    {
        $tasks = filter_var($this->option('tasks'), FILTER_VALIDATE_INT, ['options' => ['min_range' => 1]]);
        /** @var Worker $worker */
        $worker = $this->worker;
        $worker->tasks = $tasks ?: throw new InvalidArgumentException('--tasks must be a whole number of at least 1');
        /** @var Repository $config */
        $config = $this->laravel->make('config');
        /** @var string|null $own */
        $own = $config->get("queue.connections.$connection.driver") === 'database' ? $config->get("queue.connections.$connection.connection") : null;
        foreach (array_filter([$own, (string) $config->get('database.default')]) as $name) {
            if (!Factory::isPooled(['pool' => $config->get("database.connections.$name.pool")])) {
                throw new InvalidArgumentException("The jobs would share one transaction. Add 'pool' to the database connection [$name]");
            }
        }
        return parent::runWorker($connection, $queue);
    }
}
