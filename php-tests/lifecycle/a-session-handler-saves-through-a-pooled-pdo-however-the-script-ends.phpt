--TEST--
A session handler saves through a pooled PDO however the script ends
--EXTENSIONS--
session
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $code = "\$db = Database::named('$db->driver');" . <<<'PHP'
        $db->table('saved_sessions', 'data text');
        $pdo = $db->pooled(1);
        session_set_save_handler(new class ($pdo) implements SessionHandlerInterface {
            public function __construct(private PDO $pdo) {}
            public function open($path, $name): bool { return $this->pdo->beginTransaction(); }
            public function close(): bool { return $this->pdo->commit(); }
            public function read($id): string { return ''; }
            public function write($id, $data): bool { return $this->pdo->prepare('insert into saved_sessions (data) values (?)')->execute([$data]); }
            public function destroy($id): bool { return true; }
            public function gc($age): int { return 0; }
        });
        session_start();
        $_SESSION['user'] = 7;
        PHP;
    foreach (['exit(255);', 'inTask(fn () => exit(255));', 'eval("function same() {}");', 'inTask(fn () => eval("function same() {}"));'] as $death) {
        same([255, ''], script("$code $death", ['display_errors' => 0, 'session.use_cookies' => 0, 'session.cache_limiter' => '']));
        same(['user|i:7;'], $db->column('select data from saved_sessions'), $death);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
