<?php

/** A php-fpm of this process's own. */
final class Fpm
{
    public readonly string $folder;
    private readonly int $master;

    public function __construct(int $workers = 1, array $ini = [], ?array $environment = null)
    {
        $folder = $this->folder = scratch();
        $pool = "listen = $folder/socket\npm = static\npm.max_children = $workers\nclear_env = no\nsecurity.limit_extensions = .php .inc\n";
        file_put_contents("$folder/fpm.conf", "error_log = $folder/log\nlog_level = warning\n[test]\n$pool");
        $ini += ['memory_limit' => '16M', 'output_buffering' => 0, 'display_errors' => 1, 'html_errors' => 0, 'log_errors' => 0];
        $command = ['/usr/sbin/php-fpm' . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION, '-F', '-R', '-y', "$folder/fpm.conf"];
        [$process] = background([...$command, ...array_map(fn ($name) => "-d$name=$ini[$name]", array_keys($ini))], $environment);
        $this->master = proc_get_status($process)['pid'];
        $this->awaitWorkers($workers, []);
    }

    public function workers()
    {
        return array_map(intval(...), array_filter(explode(' ', file_get_contents("/proc/$this->master/task/$this->master/children"))));
    }

    /** The KiB of private memory and the descriptors of all workers. */
    public function usage()
    {
        $sum = fn ($measure) => array_sum(array_map($measure, $this->workers()));
        return [$sum(fn ($id) => (int) explode('RssAnon:', file_get_contents("/proc/$id/status"))[1]), $sum(fn ($id) => count(scandir("/proc/$id/fd")))];
    }

    public function reload()
    {
        $old = $this->workers();
        posix_kill($this->master, SIGUSR2);
        $this->awaitWorkers(count($old), $old);
    }

    public function stop()
    {
        posix_kill($this->master, SIGTERM);
    }

    /** Returns the socket from which the reply can be read. The script finds the parameters in $_SERVER. */
    public function send(string $script, array $parameters = [])
    {
        $pairs = '';
        foreach ($parameters + ['REQUEST_METHOD' => 'GET', 'SCRIPT_FILENAME' => realpath($script)] as $name => $value) {
            $pairs .= pack('N2', strlen($name) | 1 << 31, strlen($value) | 1 << 31) . $name . $value;
        }
        $client = stream_socket_client("unix://$this->folder/socket");
        $records = array_map(fn ($type, $body) => pack('CCnnxx', 1, $type, 1, strlen($body)) . $body, [1, 4, 4, 5], [pack('nx6', 1), $pairs, '', '']);
        fwrite($client, implode($records));
        return $client;
    }

    /** Returns the body of the reply. */
    public function request(string $script, array $parameters = [])
    {
        [$client, $output] = [$this->send($script, $parameters), ''];
        while (strlen($header = stream_get_contents($client, 8)) === 8) {
            $record = unpack('x/Ctype/x2/nlength/Cpadding', $header);
            $body = substr(stream_get_contents($client, $record['length'] + $record['padding']), 0, $record['length']);
            $output .= $record['type'] === 6 ? $body : '';
        }
        return explode("\r\n\r\n", $output, 2)[1] ?? 'no reply';
    }

    private function awaitWorkers(int $count, array $old)
    {
        for ($end = microtime(true) + 10; !file_exists("$this->folder/socket") || count(array_diff($this->workers(), $old)) < $count; usleep(5000)) {
            holds(microtime(true) < $end, 'php-fpm starts');
        }
    }
}
