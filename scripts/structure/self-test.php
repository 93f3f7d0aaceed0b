<?php

declare(strict_types=1);

namespace Structure;

const FORBID = '#![forbid(unsafe_code)] ';

/** It keeps every rule, with much that only looks like a fault. */
const SOUND = [
    'lib.rs' => 'mod pool; mod zend; mod runtime; mod pdo; pub fn start() { pdo::register(); }',
    'pool/mod.rs' => FORBID . 'mod queue; mod state; pub use queue::{Queue, Ticket as Stub}; pub use state::*; pub type Nanos = u64;',
    'pool/queue.rs' => 'use super::Nanos; pub struct Queue; pub struct Ticket; /* crate::zend::Value */ // super::State',
    'pool/state.rs' => 'use super::Queue; pub struct State(char = \'"\', "crate::zend::Value \" thread_local!", r#"" crate::start"#);',
    'pool/tests.rs' => 'use super::*; pub fn model(_: State) {}',
    'zend/mod.rs' => 'pub struct Value; pub struct Shared; thread_local! {} unsafe fn call() {}',
    'runtime/mod.rs' => 'mod system; mod task; pub use task::{Task, task};',
    'runtime/system.rs' => 'pub unsafe fn poll() {}',
    'runtime/task.rs' => FORBID . 'use crate::{pool::{self, Queue}, zend::Value}; pub struct Task(pool::State); pub fn task() { super::system::poll() }',
    'pdo/mod.rs' => 'pub fn register() { ffi::hook() }',
    'pdo/state/mod.rs' => FORBID . 'use crate::pool::Nanos; pub struct Record; mod tests { use crate::pdo::state::plans::Plans; }',
    'pdo/state/plans.rs' => 'use super::Record; pub struct Plans;',
    'pdo/ffi/mod.rs' => 'use super::state::Record; pub unsafe fn hook() {}',
    'pdo/backend/mod.rs' => FORBID . 'use super::ffi::hook; pub struct Backend(SharedMemory); // No Task is here.',
];

/** Each is a file, a line to add to it, and what must then be reported. */
const FAULTS = [
    ['pool/queue.rs', 'use crate::zend::Value;', 'pool/queue.rs:2: pool imports from zend'],
    ['pool/mod.rs', 'pub use crate::zend::Value;', 'pool imports from zend'],
    ['zend/mod.rs', 'fn f() { crate::start() }', 'zend imports from lib.rs'],
    ['pdo/ffi/mod.rs', 'use super::{backend::{Backend}};', 'pdo/ffi imports from pdo/backend'],
    ['pdo/ffi/mod.rs', 'fn f() { super::register() }', 'pdo/ffi imports from pdo/mod.rs'],
    ['extras/mod.rs', FORBID, 'extras has no place'],
    ['pdo/extras.rs', FORBID, 'pdo/extras has no place'],
    ['pool/queue.rs', 'use super::state::State;', 'pool/queue.rs:2 uses super::state::State, from pool/state.rs'],
    ['pool/queue.rs', 'use crate::pool::State;', 'pool/queue.rs:2 uses crate::pool::State, from pool/state.rs'],
    ['pool/queue.rs', 'fn f(_: super::State) {}', 'pool/queue.rs:2 uses super::State, from pool/state.rs'],
    ['pool/queue.rs', 'use crate::pool as up; fn f(_: up::State) {}', 'uses up::State, from pool/state.rs'],
    ['pool/queue.rs', 'use super::*; fn f(_: State) {}', 'uses State, from pool/state.rs'],
    ['pool/queue.rs', 'mod inner { use super::super::State; }', 'pool/queue.rs:2 uses super::super::State'],
    ['pool/mod.rs', 'fn f(_: Stub) {}', 'pool/mod.rs:2 uses Stub, from pool/queue.rs'],
    ['pool/mod.rs', 'fn f() { state::State::new() }', 'pool/mod.rs:2 uses state::State::new, from pool/state.rs'],
    ['runtime/system.rs', 'fn f() { super::task() }', 'uses super::task, from runtime/task.rs'],
    ['runtime/timer.rs', '#![deny(unsafe_code)] // #![forbid(unsafe_code)]', 'runtime/timer.rs:1: lacks #![forbid'],
    ['pdo/pooled/table.rs', '', 'pdo/pooled/table.rs:1: lacks #![forbid'],
    ['pdo/mod.rs', 'unsafe fn f() {}', 'pdo/mod.rs:2: unsafe is only for'],
    ['runtime/task.rs', 'std::thread_local! {}', 'runtime/task.rs:2: thread_local! is only for'],
    ['pdo/state/plans.rs', 'use crate::zend::Value;', 'must stay pure, but imports from zend'],
    ['pdo/state/plans.rs', 'fn f(_: crate::runtime::Task) {}', 'must stay pure, but imports from runtime'],
    ['pdo/backend/mod.rs', 'use crate::zend::Shared as Pointer;', 'names Shared'],
    ['pdo/backend/mod.rs', 'fn f(_: crate::zend::Value) {}', 'names Value'],
    ['pdo/backend/mod.rs', 'use crate::runtime::*; struct Owner(Task);', 'names Task'],
];

require __DIR__ . '/Module.php';
require __DIR__ . '/Crate.php';
require __DIR__ . '/Rules.php';

$errors = array_map(fn (string $fault): string => "The sound crate was refused: $fault", Rules::faultsOf(new Crate(SOUND)));
/** @var list<array{string, string, string}> $faults */
$faults = FAULTS;
foreach ($faults as [$file, $line, $expected]) {
    $report = implode("\n", Rules::faultsOf(new Crate([$file => (SOUND[$file] ?? '') . "\n$line"] + SOUND)));
    if (!str_contains($report, $expected)) {
        $errors[] = "With `$line` in $file, the report lacks \"$expected\". It is: $report";
    }
}
foreach ($errors as $error) {
    fwrite(STDERR, "$error\n");
}
printf("Tried the structure check on %d made-up faults. Errors: %d.\n", count(FAULTS), count($errors));
exit($errors === [] ? 0 : 1);
