//! Queries `WITH TOTALS`.
//!
//! No binary format has the totals, and text does not keep every value as it is. So such a query is asked for as tab-separated
//! text with one more column in front, which has the whole row as `RowBinary`. An empty line comes before the totals.

use super::{
    http::Query,
    reader::{Decoded, Problem, Reader},
    sql::Statement,
    types::escaped_by,
};

pub fn ask_for(query: &mut Query) {
    // Some settings have no effect in a subquery.
    let tail = Statement::read(&query.sql).tail;
    let (select, settings) = (&query.sql[..tail.start], &query.sql[tail]);
    query.sql = format!("SELECT formatRowNoNewline('RowBinary', *), * FROM ({select}\n) {settings}");
    query.format = Some("TabSeparatedWithNamesAndTypes");
}

fn unescaped(field: &[u8]) -> Vec<u8> {
    let (mut bytes, mut text) = (field.iter().copied(), Vec::with_capacity(field.len()));
    while let Some(byte) = bytes.next() {
        text.extend(if byte == b'\\' { bytes.next().map(escaped_by) } else { Some(byte) });
    }
    text
}

impl<'a> Reader<'a> {
    fn fields(&mut self) -> Decoded<impl Iterator<Item = Vec<u8>> + use<'a>> {
        let line = self.take(memchr::memchr(b'\n', self.0).ok_or(Problem::Incomplete)? + 1)?;
        // With the setting `output_format_tsv_crlf_end_of_line`, a line ends in both.
        let line = line.strip_suffix(b"\r\n").unwrap_or(&line[..line.len() - 1]);
        Ok(line.split(|byte| *byte == b'\t').map(unescaped))
    }

    /// The name and the type's name of each column.
    pub fn text_header(&mut self) -> Decoded<Vec<(Vec<u8>, Vec<u8>)>> {
        Ok(self.fields()?.zip(self.fields()?).skip(1).collect())
    }

    /// Reads the row of the next line, which is `None` for the empty one.
    pub fn text_row<T>(&mut self, read: impl FnOnce(&mut Reader) -> Decoded<T>) -> Decoded<Option<T>> {
        let Some(row) = self.fields()?.next().filter(|row| !row.is_empty()) else { return Ok(None) };
        match read(&mut Reader(&row)) {
            Err(Problem::Incomplete) => Err(Problem::Malformed("a row is shorter than its columns")),
            outcome => outcome.map(Some),
        }
    }
}
