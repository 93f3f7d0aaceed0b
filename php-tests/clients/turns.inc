<?php

use function Async\delay;
use function Async\spawn;
use function Async\suspend;

/** The functions of an extension, and its methods as Class::method. */
function namesOf(string $extension)
{
    $reflection = new ReflectionExtension($extension);
    $names = array_keys($reflection->getFunctions());
    foreach ($reflection->getClasses() as $class) {
        $own = array_filter($class->getMethods(), fn ($method) => $method->class === $class->name);
        array_push($names, ...array_map(fn ($method) => "$class->name::$method->name", $own));
    }
    return $names;
}

/** Splits a list at its white space, and puts each prefix before each word. */
function words(string $list, string ...$prefixes)
{
    $words = preg_split('/\s+/', trim($list));
    return array_merge(...array_map(fn ($prefix) => array_map(fn ($word) => $prefix . $word, $words), $prefixes ?: ['']));
}

/** Each name must be in a list. Returns the lists without the names that this version lacks. */
function classify(array $names, array ...$lists)
{
    same('', implode(' ', array_udiff($names, array_merge(...$lists), strcasecmp(...))), 'in no list');
    return array_map(fn ($list) => array_uintersect($names, $list, strcasecmp(...)), $lists);
}

/** Calls it on whichever handles its class and parameters ask for, and ignores what it throws or raises. */
function attempt(string $name, array $handles)
{
    [$class, $method] = explode('::', $name) + [1 => null];
    $function = $method ? new ReflectionMethod($class, $method) : new ReflectionFunction($name);
    $pick = fn ($class) => current(array_filter($handles, fn ($handle) => $handle instanceof $class)) ?: null;
    $arguments = [];
    foreach ($function->getParameters() as $parameter) {
        $type = ltrim((string) $parameter->getType(), '?');
        $handle = $handles[$parameter->name] ?? $pick($type);
        if (!$handle && $parameter->isOptional()) {
            break;
        }
        $arguments[] = $handle ?? ['int' => 0, 'bool' => false, 'array' => []][$type] ?? '0';
    }
    try {
        @($method ? [$pick($class) ?? $class, $method] : $name)(...$arguments);
    } catch (Throwable) {
    }
}

/** Another task has the connection. None of the calls may end before it lets go, which the last argument makes it do. */
function allWait(array $names, array $handles, Closure $letGo)
{
    $tasks = array_map(fn ($name) => spawn(attempt(...), $name, $handles), array_combine($names, $names));
    delay(0.02);
    $early = array_filter($tasks, fn ($task) => $task->isDone());
    array_map(fn ($task) => $task->cancel(), $tasks);
    $letGo();
    eventually(fn () => !array_filter($tasks, fn ($task) => !$task->isDone()));
    same('', implode(' ', array_keys($early)), 'did not take its turn');
}

/** Another task has the connection. None of the calls may wait for it, or change the count of what the server has received. */
function noneReaches(array $names, array $handles, Closure $received)
{
    $before = $received();
    foreach ($names as $name) {
        $task = spawn(attempt(...), $name, $handles);
        suspend();
        same([true, $before], [$task->isDone(), $received()], "$name is over, and has sent nothing");
    }
}
