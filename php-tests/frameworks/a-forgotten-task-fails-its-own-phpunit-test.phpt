--TEST--
With RunsInTask a forgotten task fails its own test, and the run goes on
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$folder = scratch();
file_put_contents("$folder/ForgetfulTest.php", '<?php require "' . __DIR__ . '/../support/libraries.php";' . <<<'PHP'
    final class ForgetfulTest extends PHPUnit\Framework\TestCase
    {
        use Async\Bridge\PHPUnit\RunsInTask;

        private $spoiler;

        public function testThrows(): void
        {
            self::assertIsObject(Async\spawn(fn () => throw new RuntimeException('audit write failed')));
        }

        public function testSleeps(): void
        {
            self::assertIsObject(Async\spawn(fn () => sleep(1000)));
        }

        public function testTearDownThrows(): void
        {
            self::assertIsObject($this->spoiler = Async\spawn(fn () => [usleep(2000), throw new RuntimeException()]));
        }

        protected function tearDown(): void
        {
            $this->spoiler && throw new LogicException();
        }

        public function testBystander(): void
        {
            Async\daemon(fn () => sleep(1000));
            self::assertSame(0, Async\await(Async\spawn(fn () => (int) usleep(10_000))));
        }
    }
    PHP);
[$code, $output] = phpunit('--log-junit', "$folder/log.xml", "$folder/ForgetfulTest.php");
preg_match_all('~<testcase name="(\w+)"[^>]*?(/?)>~', file_get_contents("$folder/log.xml"), $cases);
same([2, ['testThrows' => '', 'testSleeps' => '', 'testTearDownThrows' => '', 'testBystander' => '/']], [$code, array_combine($cases[1], $cases[2])], $output);
holds(str_contains($output, 'audit write failed') && str_contains($output, 'left tasks running'), $output);
echo "ok\n";
?>
--EXPECT--
ok
