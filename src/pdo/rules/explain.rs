//! Whether a generic plan of PostgreSQL's, which is one made without knowing the values, is as good as any for all values.
//!
//! The planner uses a value to guess how many rows will match. It needs no guess where a unique key lets at most one match.

/// Above this, searching the plan for each parameter would take longer than it can save.
const MOST_LOOKUPS: usize = 100;
const STABLE_CALLS: [&str; 5] = ["current_", "session_user", "localtime", "now(", "age("];
/// The first words of their names.
const PLAIN_TYPES: &str = "text bpchar character name smallint integer bigint numeric real double boolean date time timestamp \
    interval uuid json jsonb jsonpath bytea inet cidr";

/// A table's schema and name.
pub type TableName<'a> = (&'a str, &'a str);

/// The columns of a unique index.
pub struct UniqueKey<'a> {
    pub table: TableName<'a>,
    pub columns: Vec<&'a str>,
}

/// One step of a plan, as the names and values of its properties.
#[derive(Default)]
struct Node<'a>(Vec<(&'a str, &'a str)>);

pub struct Explanation<'a>(Vec<Node<'a>>);

fn parameters(expression: &str) -> impl Iterator<Item = usize> {
    expression.split('$').skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}

/// What the condition says that the column equals, up to the end of the condition. The column may be cast, as a `varchar` is.
fn equated<'a>(condition: &'a str, column: &str) -> Option<&'a str> {
    let name = format!(".{}", column.replace('"', "\\\""));
    condition.split(&name).skip(1).find_map(|rest| rest.strip_prefix(")::text").unwrap_or(rest).strip_prefix(" = "))
}

impl<'a> Node<'a> {
    fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
    }

    fn kind(&self) -> &'a str {
        self.get("Node Type").unwrap_or_default()
    }

    fn table(&self) -> Option<TableName<'a>> {
        self.get("Schema").zip(self.get("Relation Name"))
    }

    /// Whether it finds its rows by a whole unique key, with values that `accepts` allows.
    fn is_lookup(&self, keys: &[UniqueKey], accepts: fn(&str) -> bool) -> bool {
        // Unlike an index's condition, a filter can compare two columns of one row.
        let is_outer =
            |value: &str| self.kind() != "Seq Scan" || value.starts_with(|c: char| matches!(c, '$' | '\'' | '0'..='9'));
        let filter = || self.get("Filter").filter(|_| self.kind() == "Seq Scan");
        let condition = self.get("Index Cond").or_else(|| self.get("Recheck Cond")).or_else(filter).unwrap_or_default();
        let is_conjunction =
            ![" OR ", "NOT ", "CASE ", " IS ", "ANY ", "ALL "].iter().any(|word| condition.contains(word));
        let is_whole = |key: &UniqueKey| {
            key.columns
                .iter()
                .all(|column| equated(condition, column).is_some_and(|value| is_outer(value) && accepts(value)))
        };
        is_conjunction && keys.iter().any(|key| Some(key.table) == self.table() && is_whole(key))
    }

    /// The planner also looks at the present value of a setting or of the clock.
    fn selects_by_variable(&self) -> bool {
        let selects = |name: &str| name.ends_with("Cond") || name.ends_with("Filter") || name.ends_with("Call");
        let varies = |value: &str| {
            parameters(value).next().is_some() || STABLE_CALLS.iter().any(|call| value.to_lowercase().contains(call))
        };
        self.0.iter().any(|(name, value)| selects(name) && varies(value))
    }
}

impl<'a> Explanation<'a> {
    /// From the answer to `EXPLAIN (VERBOSE, FORMAT YAML)`, in which a step's own properties come before its children.
    pub fn new(yaml: &'a str) -> Self {
        let mut nodes = Vec::<Node>::new();
        for line in yaml.lines().map(|line| line.trim_start_matches([' ', '-'])) {
            let (name, value) =
                if line.starts_with('"') { ("", line) } else { line.split_once(": ").unwrap_or_default() };
            if name == "Node Type" {
                nodes.push(Node::default());
            }
            let text = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
            if let Some(node) = nodes.last_mut() {
                node.0.push((name, text));
            }
        }
        Self(nodes)
    }

    fn values(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().flat_map(|node| &node.0).map(|(_, value)| *value)
    }

    pub fn has_joins(&self) -> bool {
        self.0.iter().filter_map(Node::table).count() > 1
    }

    /// The tables that it reads from end to end, which it would not if they were much larger.
    pub fn scanned(&self) -> impl Iterator<Item = TableName<'a>> {
        self.0.iter().filter(|node| node.kind() == "Seq Scan").filter_map(Node::table)
    }

    /// Whether it is a read that shows all its conditions. One that the planner has found false is left out.
    pub fn is_plain(&self) -> bool {
        let is_odd = |node: &Node| node.kind() == "Custom Scan" || node.get("One-Time Filter") == Some("false");
        !self.0.is_empty() && !self.0.iter().any(is_odd) && self.has_plain_constants() && self.only_compares_values()
    }

    /// A plan that is made for its values computes with them at once, and so raises an error even if no row matches.
    fn only_compares_values(&self) -> bool {
        let is_compared = |value: &str| {
            let mut parameters = value.match_indices('$').map(|(place, _)| &value[..place]);
            parameters.all(|before| ["= ", "> ", "< ", "~ ", "~* "].iter().any(|sign| before.ends_with(sign)))
        };
        self.0.iter().all(|node| node.table().is_none()) || self.values().all(is_compared)
    }

    /// Whether no constant is a name that the parser has looked up, as an enum's label or a `regclass` is.
    fn has_plain_constants(&self) -> bool {
        let is_plain = |after: &str| {
            let name =
                after.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '.')).next().unwrap_or_default();
            PLAIN_TYPES.split(' ').any(|plain| plain == name)
        };
        self.values().flat_map(|value| value.split("'::").skip(1)).all(is_plain)
    }

    /// `count` is the number of the statement's parameters.
    pub fn suits_all_values(&self, count: usize, keys: &[UniqueKey]) -> bool {
        // A bitmap's heap scan repeats the condition.
        let steps = || self.0.iter().filter(|node| node.kind() != "Bitmap Index Scan");
        let makes_rows = |node: &&Node| {
            node.table().is_some() || matches!(node.kind(), "Function Scan" | "Table Function Scan" | "WorkTable Scan")
        };
        let has_one_row = || steps().filter(makes_rows).all(|node| node.is_lookup(keys, |_| true));
        // The value of a LIMIT is not shown.
        let only_finds_rows = || {
            (1..=count).all(|number| self.values().flat_map(parameters).any(|shown| shown == number))
                && steps()
                    .filter(|node| node.selects_by_variable())
                    .all(|node| node.is_lookup(keys, |value| value.starts_with('$')))
        };
        has_one_row() || count <= MOST_LOOKUPS && only_finds_rows()
    }
}
