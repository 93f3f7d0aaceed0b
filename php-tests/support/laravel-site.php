<?php

// A Laravel application with users, mail, views and a log, and a tenancy package that the bridge knows nothing of.

use Illuminate\Support\Facades\DB;

require __DIR__ . '/laravel.php';

final class Tenancy
{
    public ?string $tenant = null;
    public Trail $trail;

    public function __construct()
    {
        $this->trail = new Trail();
    }

    public function enter(string $tenant)
    {
        $this->trail->steps[] = $this->tenant = $tenant;
        config(['database.connections.tenant' => ['prefix' => "{$tenant}_"] + config('database.connections.main'), 'app.name' => $tenant]);
        DB::purge('tenant');
        DB::setDefaultConnection('tenant');
        app()->instance('currentTenant', $tenant);
    }
}

final class Trail
{
    public array $steps = [];
}

/** A server on loopback that refuses commands out of order. Returns its port, and puts each mail's recipient and text into $mails. */
function smtpServer(ArrayObject $mails)
{
    $server = stream_socket_server('tcp://127.0.0.1:0');
    $serve = function ($client) use ($mails) {
        for ([$reply, $state] = ['220 Ready', 'idle']; @fwrite($client, "$reply\r\n") && ($line = @fgets($client)) !== false; usleep(200)) {
            [$reply, $state] = match (substr($line, 0, 4) . " $state") {
                'EHLO idle', 'NOOP idle', 'RSET idle' => ['250 Done', 'idle'],
                'MAIL idle' => ['250 Done', 'from'],
                'RCPT from' => [['250 Done', $recipient = trim(substr($line, 8), "<>\r\n")][0], 'to'],
                'DATA to' => [fwrite($client, "354 Go on\r\n") ? '250 Done' : '', 'idle'],
                'QUIT idle' => ['221 Bye', 'idle'],
                default => ['503 Bad sequence of commands', 'idle'],
            };
            if (str_starts_with($line, 'DATA') && $reply[0] === '2') {
                $mails[$recipient] = quoted_printable_decode(stream_get_line($client, 1 << 20, "\r\n.\r\n"));
            }
        }
    };
    Async\daemon(function () use ($server, $serve) {
        while ($client = @stream_socket_accept($server, 600)) {
            Async\daemon($serve, $client);
        }
    });
    return (int) explode(':', stream_socket_get_name($server, false))[1];
}

function site(Database $db, array $settings = [], array $config = [], bool $hasProvider = true)
{
    $folder = scratch();
    $app = laravelApplication(['main' => laravelConnection($db, $settings + ($hasProvider ? ['pool' => ['max' => 12]] : []))], $hasProvider);
    $app['config']->set($config + [
        'app.name' => 'central',
        'auth' => ['defaults' => ['guard' => 'web'], 'guards' => ['web' => ['driver' => 'session', 'provider' => 'users']], 'providers' => ['users' => ['driver' => 'database', 'table' => 'users']]],
        'session' => ['driver' => 'array', 'lifetime' => 1, 'cookie' => 'session', 'path' => '/', 'domain' => null, 'secure' => false],
        'logging' => ['default' => 'test', 'channels' => ['test' => ['driver' => 'single', 'path' => "$folder/log"]]],
        'view' => ['paths' => [$folder], 'compiled' => $folder],
        'mail' => ['default' => 'array', 'mailers' => ['array' => ['transport' => 'array']]],
        'cache.stores.array' => ['driver' => 'array'],
        'queue.connections.database.connection' => 'main',
        'cache.stores.database.connection' => 'main',
    ]);
    $app->instance('request', Illuminate\Http\Request::create('/'));
    foreach (['Auth\Auth', 'Cookie\Cookie', 'Hashing\Hash', 'Mail\Mail', 'Session\Session'] as $part) {
        $app->register("Illuminate\\{$part}ServiceProvider");
    }
    $app->singleton(Tenancy::class);
    $app->scoped('basket', fn () => new Trail());
    laravelTables($app);
    return $app;
}

/** Changes all that an application keeps of who is being served. */
function become(int $number)
{
    app(Tenancy::class)->enter(['north', 'south', 'west'][$number % 3]);
    auth()->login(new Illuminate\Auth\GenericUser(['id' => $number, 'password' => 'x']));
    app()->setLocale($locale = ['fr', 'de', 'it', 'es'][$number % 4]);
    Carbon\Carbon::setLocale($locale);
    logger()->withContext(['user' => $number]);
    app('basket')->steps[] = $number;
}

function whoIsServed()
{
    return [
        app(Tenancy::class)->tenant, array_slice(app(Tenancy::class)->trail->steps, -1), app()->bound('currentTenant') ? app('currentTenant') : null,
        config('app.name'), DB::getTablePrefix(), Illuminate\Support\Facades\Auth::id(), app()->getLocale(), app('translator')->getLocale(),
        Carbon\Carbon::create(2020, 1, 1)->monthName, app('basket')->steps,
    ];
}
