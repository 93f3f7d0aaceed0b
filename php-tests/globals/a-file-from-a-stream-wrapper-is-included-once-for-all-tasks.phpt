--TEST--
A file from a stream wrapper is included once for all tasks
--FILE--
<?php

require __DIR__ . '/../support/init.php';

class Source
{
    public $context;
    private string $text = '<?php Async\delay(0.01); define("IS_SET_UP", true);';

    public function __call($name, $arguments)
    {
        return match ($name) {
            'stream_open', 'stream_eof' => true,
            'stream_stat' => [],
            'stream_read' => [$this->text, $this->text = ''][0],
            default => false,
        };
    }
}

stream_wrapper_register('source', Source::class);
same([true, true], concurrently(2, fn () => [require_once 'source://setup', defined('IS_SET_UP')][1]));
echo "ok\n";
?>
--EXPECT--
ok
