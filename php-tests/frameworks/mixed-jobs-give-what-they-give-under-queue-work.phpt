--TEST--
Jobs of several tenants give the same rows, mails and log records under queue:concurrent as under queue:work
--FILE--
<?php

use Illuminate\Support\Facades\{DB, Mail};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-site.php';

final class Statement extends Illuminate\Mail\Mailable
{
    public function __construct(public int $number)
    {
    }

    public function build()
    {
        return $this->from('shop@example.test')->markdown('statement');
    }
}

final class Badge extends Illuminate\View\Component
{
    public function render()
    {
        return '<b>{{ config("app.name") }}</b>';
    }
}

class_alias(Badge::class, 'App\Badge');

final class Serve implements Illuminate\Contracts\Queue\ShouldQueue
{
    use Illuminate\Support\Traits\Localizable;

    public function __construct(public int $number)
    {
    }

    public function handle()
    {
        $this->withLocale('nl', fn () => usleep(500 * ($this->number % 5)));
        DB::transaction(fn () => DB::table('rows')->insert(['v' => json_encode([$this->number, whoIsServed(), inTask(whoIsServed(...))])]));
        $this->number % 4 || Mail::to("$this->number@example.test")->send(new Statement($this->number));
        logger()->info("job $this->number");
        $this->number % 10 || throw new DomainException("job $this->number of " . config('app.name'));
    }
}

$db = Database::named('pgsql');
$run = function (?int $tasks) use ($db) {
    $mails = new ArrayObject();
    $smtp = ['transport' => 'smtp', 'host' => '127.0.0.1', 'port' => smtpServer($mails), 'encryption' => null];
    $app = site($db, config: ['mail' => ['default' => 'smtp', 'mailers' => ['smtp' => $smtp]]], hasProvider: $tasks !== null);
    method_exists(Badge::class, 'flushCache') && [Badge::flushCache(), Badge::forgetFactory()];
    Illuminate\Support\Facades\Blade::component('App\Badge', 'badge');
    file_put_contents(config('view.compiled') . '/statement.blade.php', <<<'VIEW'
        [[{{ usleep(1000) }}{{ $number }} {{ app()->getLocale() }}
        <x-badge/>
        ]]
        @component('mail::button', ['url' => 'http://example.test'])
        Pay
        @endcomponent
        VIEW);
    array_map(fn ($tenant) => $db->table("{$tenant}_rows", 'v text'), ['north', 'south', 'west']);
    // The first spawn loads Carbon, and Swift would take its deprecations for a failure to connect.
    inTask(fn () => null);
    // The worker's own connection to the mail server is open when the jobs begin.
    Mail::raw('Hello', fn ($mail) => $mail->from('shop@example.test')->to('first@example.test'));
    $app['queue']->bulk(array_map(fn ($number) => new Serve($number), range(1, 200)));
    $starts = new ArrayObject();
    $app['queue']->before(function ($event) use ($starts) {
        $starts[] = json_encode(whoIsServed());
        become(unserialize($event->job->payload()['data']['command'])->number);
    });
    $before = json_encode(whoIsServed());
    same(0, laravelWorker($app, $tasks, ['--memory' => 1000]));
    $tasks && same([[$before], $before], [array_unique([...$starts]), json_encode(whoIsServed())], 'no job changes anything for another');
    Carbon\Carbon::setLocale('en');

    $texts = array_map(fn ($mail) => [preg_match_all('/\[\[.*?]]/s', $mail, $found) ? $found[0] : [], substr_count($mail, 'class="button')], (array) $mails);
    $records = preg_replace('/^\[.*?] /', '', file(config('logging.channels.test.path')));
    $failures = $app[Illuminate\Contracts\Debug\ExceptionHandler::class]->reported;
    [ksort($texts), sort($records), sort($failures)];
    return [
        'rows' => array_merge(...array_map(fn ($tenant) => $db->column("select '$tenant' || v from {$tenant}_rows order by v"), ['north', 'south', 'west'])),
        'mails' => $texts, 'records' => $records, 'failures' => $failures,
    ];
};
[$stock, $ours] = [$run(null), $run(10)];
same([200, 51, 200, 20], array_values(array_map(count(...), $stock)), end($stock['failures']));
same([2, 1], [count($stock['mails']['4@example.test'][0]), $stock['mails']['4@example.test'][1]]);
array_map(same(...), $stock, $ours, array_keys($stock));
echo "ok\n";
?>
--EXPECT--
ok
