<?php

/** The settings that a tree changes on one driver: how to read them, change them and put them back. */
final class Settings
{
    public const SCHEMAS = ['tree_north', 'tree_south'];

    /** An expression for each setting, by its name. */
    public readonly array $expressions;

    public function __construct(private Database $db)
    {
        // PostgreSQL cannot forget a custom setting, only empty it.
        $this->expressions = $db->pick(
            self::byName(['search_path', 'TimeZone', 'app.mark', 'app.tenant'], fn ($name) => "coalesce(current_setting('$name', true), '')"),
            self::byName(
                ['@@time_zone', '@@div_precision_increment', '@@character_set_client', '@@character_set_results', '@@collation_connection', 'database()', '@mark', '@tenant'],
                fn ($name) => "cast($name as char)"
            ),
            self::byName(['cache_size', 'foreign_keys', 'recursive_triggers', 'automatic_index'], fn ($name) => "(select * from pragma_$name)")
        );
    }

    public function read(PDO $pdo)
    {
        if ($this->db->driver === 'sqlite') {
            return self::byName(array_keys($this->expressions), fn ($name) => $pdo->query("pragma $name")->fetchAll(PDO::FETCH_COLUMN)[0]);
        }
        return array_combine(array_keys($this->expressions), $pdo->query('select ' . implode(', ', $this->expressions))->fetchAll(PDO::FETCH_NUM)[0]);
    }

    /** The SQL of a change, and on PostgreSQL the name of the setting if the change outlasts a commit. */
    public function change(Dice $dice, bool $isInTransaction)
    {
        [$number, $schema] = [$dice->between(1, 9), $dice->pick(...self::SCHEMAS)];
        return match ($this->db->driver) {
            'pgsql' => self::changeOnPgsql($dice, $number, $schema, $isInTransaction && $dice->oneIn(2)),
            'mysql' => [$dice->pick(
                "set time_zone = '+0$number:00'",
                "set session div_precision_increment = $number",
                'set div_precision_increment = default',
                "set @@session.time_zone = '-0$number:00', @mark = $number",
                'set names ' . $dice->pick('latin1', 'utf8mb4', 'utf8mb4 collate utf8mb4_bin'),
                "use $schema",
                'set @mark = ' . $dice->pick($number, 'null', 'coalesce(@mark, 0) + 10'),
                "set @tenant = 'set$number'",
            ), null],
            'sqlite' => [$dice->pick(
                "pragma cache_size = {$number}00",
                'pragma ' . $dice->pick('foreign_keys', 'recursive_triggers', 'automatic_index') . ' = ' . $dice->pick('on', 'off'),
            ), null],
        };
    }

    /** A change that stored code makes, in the same form. */
    public function storedChange(Dice $dice)
    {
        return ["select tree_north.tree_enter('stored{$dice->between(1, 9)}')", $this->db->pick('app.tenant', null)];
    }

    /** On PostgreSQL, $lasting has the values that SET LOCAL hides until the commit. */
    public function restore(PDO $pdo, array $values, array $lasting)
    {
        $quoted = array_map(fn ($value) => $value === null ? 'null' : $pdo->quote($value), $values);
        foreach ($values as $name => $value) {
            $pdo->exec(match (true) {
                $this->db->driver === 'pgsql' => "select set_config('$name', {$pdo->quote($lasting[$name])}, false); select set_config('$name', $quoted[$name], true)",
                $this->db->driver === 'sqlite' => "pragma $name = $value",
                $name === 'database()' => "use $value",
                default => "set $name = " . (is_numeric($value) ? $value : $quoted[$name]),
            });
        }
    }

    private static function changeOnPgsql(Dice $dice, int $number, string $schema, bool $isLocal)
    {
        [$set, $flag] = $isLocal ? ['set local', 'true'] : [$dice->pick('set', 'set session'), 'false'];
        $name = $dice->pick('search_path', 'TimeZone', 'app.mark', 'app.tenant');
        $value = ['search_path' => $schema, 'TimeZone' => "Etc/GMT+$number"][$name] ?? "set$number";
        $sql = $dice->pick(
            "$set $name = '$value'",
            $name === 'TimeZone' ? "$set time zone '$value'" : "$set $name to '$value'",
            "select set_config('$name', '$value', $flag)",
            $name === 'app.mark' ? "select set_config('$name', concat(current_setting('$name', true), '+'), $flag)" : "$set $name = '$value'",
            $isLocal ? "$set $name to default" : "reset $name",
        );
        return [$sql, $isLocal ? null : $name];
    }

    private static function byName(array $names, callable $make)
    {
        return array_combine($names, array_map($make, $names));
    }
}
