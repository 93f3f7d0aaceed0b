//! Arguments that are arrays of settings.

use super::{Args, Result, Value};

impl Args<'_> {
    pub fn check_keys(self, position: usize, array: &Value, known: &[&str]) -> Result<()> {
        let Some((key, _)) = array.entries().find(|(key, _)| !known.contains(&&*key.text())) else { return Ok(()) };
        let key = key.long().map_or_else(|| key.text(), |index| index.to_string());
        Err(self.value_error(position, &format!("has an unknown key \"{key}\". The keys are {}", known.join(", "))))
    }

    /// `None` for a key that is missing or null. If `read` gives nothing, the error says what was expected.
    pub fn setting<T>(
        self,
        position: usize,
        array: &Value,
        key: &str,
        expected: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let refuse = || self.value_error(position, &format!("must have {expected} for \"{key}\""));
        array.field(key).filter(|value| !value.is_null()).map(|value| read(&value).ok_or_else(refuse)).transpose()
    }
}
