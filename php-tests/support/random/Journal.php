<?php

/** The log of the running program. It is in a file, so that the watchdog can show it after a crash or a hang. */
final class Journal
{
    private string $path;
    private $file;
    private $heartbeat;
    private string $title = '';
    private array $violations = [];

    public function __construct()
    {
        $this->file = fopen($this->path = scratch() . '/journal', 'a');
        $watchdog = proc_open([PHP_BINARY, '-n', __DIR__ . '/watchdog.php', $this->path, (string) getmypid(), (string) slack(30)], [['pipe', 'r']], $pipes);
        $this->heartbeat = $pipes[0];
        atEnd(function () use ($watchdog) {
            fclose($this->heartbeat);
            proc_close($watchdog);
        });
    }

    public function begin(string $title)
    {
        fwrite($this->heartbeat, '.');
        $this->note($this->title = $title);
    }

    public function note(string $line)
    {
        fwrite($this->file, "  $line\n");
    }

    /** It does not throw, because the product could swallow an exception, and the program could take it for an expected one. */
    public function violation(string $text)
    {
        $this->note('VIOLATION ' . $this->violations[] = $text);
    }

    /** Returns whether the program passed. */
    public function end()
    {
        [$violations, $this->violations] = [$this->violations, []];
        if ($violations) {
            echo "FAILED $this->title: $violations[0]\n", file_get_contents($this->path);
        }
        ftruncate($this->file, 0);
        return !$violations;
    }
}
