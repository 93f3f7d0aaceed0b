--TEST--
The stubs match reflection
--FILE--
<?php

require __DIR__ . '/../support/init.php';

function signature(ReflectionFunctionAbstract $function)
{
    $parameter = fn (ReflectionParameter $one) => [
        $one->name, (string) $one->getType(), $one->isVariadic(), $one->isDefaultValueAvailable() ? [$one->getDefaultValue()] : null,
        array_map(fn ($attribute) => $attribute->getName(), $one->getAttributes()),
    ];
    return [$function->isStatic(), array_map($parameter, $function->getParameters()), (string) $function->getReturnType()];
}

function outline(ReflectionClass $class)
{
    $own = array_filter($class->getMethods(), fn ($method) => $method->class === $class->name);
    $interfaces = $class->getInterfaceNames();
    sort($interfaces);
    $kind = [$class->isFinal(), $class->isInterface(), $class->isEnum(), ($class->getParentClass() ?: null)?->name, $interfaces];
    return [$kind, array_keys($class->getConstants()), array_combine(array_column($own, 'name'), array_map(signature(...), $own))];
}

foreach (glob(__DIR__ . '/../../stubs/*.php') as $file) {
    eval(strtr(substr(file_get_contents($file), 5), ['namespace Async' => 'namespace Stub\Async', 'class PDO' => 'class StubPDO']));
}
$real = fn ($stub) => str_replace(['Stub\\\\', 'stub\\\\'], '', json_encode($stub));
$extension = new ReflectionExtension('async_pool');
$declared = fn (array $names) => array_values(preg_grep('/^stub\\\\/i', $names));

same(count($extension->getFunctions()), count($declared(get_defined_functions()['user'])));
foreach ($extension->getFunctions() as $function) {
    same(json_encode(signature($function)), $real(signature(new ReflectionFunction("Stub\\$function->name"))), $function->name);
}
same(count($extension->getClasses()), count($declared([...get_declared_classes(), ...get_declared_interfaces()])));
foreach ($extension->getClasses() as $class) {
    same(json_encode(outline($class)), $real(outline(new ReflectionClass("Stub\\$class->name"))), $class->name);
}

[$stub, $pdo] = [new ReflectionClass(StubPDO::class), new ReflectionClass(PDO::class)];
same(array_filter($pdo->getConstants(), fn ($name) => str_contains($name, 'POOL'), ARRAY_FILTER_USE_KEY), $stub->getConstants());
same(outline($stub)[2], array_intersect_key(outline($pdo)[2], outline($stub)[2]));
echo "ok\n";
?>
--EXPECT--
ok
