<?php

use Illuminate\Support\Facades\DB;

require __DIR__ . '/laravel.php';

/** Stores its number in a transaction, waits, and then ends as it was told to. */
final class StoreNumber implements Illuminate\Contracts\Queue\ShouldQueue
{
    use Illuminate\Queue\InteractsWithQueue;

    public static int $running = 0;
    public static int $peak = 0;

    public function __construct(public int $number, public float $seconds = 0.0, public int $failures = 0, public $timeout = null, public $afterCommit = null)
    {
    }

    public function handle()
    {
        self::$peak = max(self::$peak, ++self::$running);
        try {
            DB::transaction(function () {
                DB::table('app_numbers')->insert(['v' => $this->number]);
                usleep((int) ($this->seconds * 1e6));
                $this->attempts() > $this->failures || throw new DomainException("attempt {$this->attempts()} of job $this->number");
            });
        } finally {
            self::$running--;
        }
    }
}

final class Number extends Illuminate\Database\Eloquent\Model
{
    public $timestamps = false;
    protected $table = 'app_numbers';
    protected $fillable = ['v'];
}

function pooledApplication(Database $db, array $settings = [])
{
    $db->table('app_numbers');
    laravelTables($app = laravelApplication(['main' => laravelConnection($db, $settings + ['pool' => ['max' => 12, 'statement_cache' => '64']])]));
    return $app;
}

function numbers(Database $db)
{
    return $db->column('select v from app_numbers order by v');
}
