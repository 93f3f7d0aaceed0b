<?php

require_once __DIR__ . '/../support/libraries.php';

function doctrineParameters(Database $db, array $settings = [])
{
    $name = preg_match('/dbname=([^;]*)/', $db->dsn, $match) ? $match[1] : substr($db->dsn, strlen('sqlite:'));
    $server = $db->driver === 'sqlite' ? ['path' => $name] : ['host' => '127.0.0.1', 'port' => $db->port(), 'dbname' => $name, 'user' => $db->user, 'password' => $db->password];
    return $settings + $server + ['driver' => "pdo_$db->driver"];
}

function sharedConnection(Database $db, array $settings = [])
{
    $settings += ['wrapperClass' => Async\Bridge\Doctrine\SharedConnection::class, 'driverOptions' => ['pool' => ['max' => 4, 'keep' => 2]]];
    return Doctrine\DBAL\DriverManager::getConnection(doctrineParameters($db, $settings));
}
