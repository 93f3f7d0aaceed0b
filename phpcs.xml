<?xml version="1.0"?>
<ruleset name="async_pool">
    <file>bench</file>
    <file>examples</file>
    <file>php</file>
    <file>php-tests</file>
    <file>scripts/structure</file>
    <file>stubs</file>
    <arg name="extensions" value="php,phpt/php"/>

    <rule ref="PSR12"/>

    <!-- A script declares what it needs and runs it, and a stub lists a whole namespace. -->
    <rule ref="PSR1">
        <exclude-pattern>*/(bench|examples|php-tests|stubs)/*</exclude-pattern>
    </rule>
    <!-- A .phpt file has a head before its code. -->
    <rule ref="PSR12.Files.FileHeader.HeaderPosition">
        <exclude-pattern>*.phpt</exclude-pattern>
    </rule>
    <rule ref="Generic.Files.LineLength">
        <properties>
            <property name="lineLimit" value="240"/>
        </properties>
    </rule>
</ruleset>
