//! The bytes of a result that have arrived, and which of them are certainly no error.
//!
//! Once the first rows have gone out, the server can only write an error into the stream:
//!
//! - From version 25.11 on it comes after a mark with a random tag, and the stream is then cut.
//! - From 24.11 on it comes after a fixed mark, and the stream is cut.
//! - Before that it has no mark, and the stream ends in order.
//!
//! Without a tag a value may look the same, so what may be an error is held back until the stream shows which it is.

use memchr::memmem;

const MARK: &str = "__exception__\r\n";
/// How the text of an error begins.
const OPENINGS: [&str; 3] = ["Code: ", "std::exception. Code: ", "Poco::Exception. Code: "];
/// Without a tag, what looks like an error is data if this much follows it.
const LONGEST_ERROR: usize = 1 << 20;

#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    read: usize,
    /// Bytes from here on may be the start of an error.
    trusted: usize,
    tagged_mark: Option<String>,
}

impl Buffer {
    pub fn expect_tag(&mut self, tag: &str) {
        self.tagged_mark = Some(format!("\r\n{MARK}{tag}"));
    }

    pub fn is_unused(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn holds_back(&self) -> bool {
        self.trusted < self.bytes.len()
    }

    #[inline]
    pub fn trusted(&self) -> &[u8] {
        &self.bytes[self.read..self.trusted]
    }

    #[inline]
    pub fn consume(&mut self, length: usize) {
        self.read += length;
    }

    pub fn append(&mut self, chunk: &[u8]) {
        self.bytes.drain(..self.read);
        self.trusted -= std::mem::take(&mut self.read);
        self.bytes.extend_from_slice(chunk);
        self.trusted = self.first_suspect(self.trusted);
    }

    fn first_suspect(&self, from: usize) -> usize {
        let from =
            if self.tagged_mark.is_some() { from } else { from.max(self.bytes.len().saturating_sub(LONGEST_ERROR)) };
        let rest = &self.bytes[from..];
        let find = |mark: &str| {
            let ends_with_start = |start: &usize| mark.as_bytes().starts_with(&rest[*start..]);
            memmem::find(rest, mark.as_bytes())
                .or_else(|| (rest.len().saturating_sub(mark.len())..rest.len()).find(ends_with_start))
        };
        let found = match &self.tagged_mark {
            Some(mark) => find(mark),
            None => OPENINGS.into_iter().chain([MARK]).filter_map(find).min(),
        };
        from + found.unwrap_or(rest.len())
    }

    /// The stream has ended in order.
    pub fn end(&mut self) {
        let held = &self.bytes[self.trusted..];
        let is_suspect = match &self.tagged_mark {
            Some(mark) => held.starts_with(mark.as_bytes()),
            None => ends_as_unmarked_error(held),
        };
        if !is_suspect {
            self.trusted = self.bytes.len();
        }
    }

    /// After the end, when the trusted bytes hold no whole item. An error begins between two rows, and a value inside one. So
    /// this trusts the next item if it has begun already, and ends where the stream does or before more that is suspect.
    pub fn trust_item(&mut self, measure: impl FnOnce(&[u8]) -> Option<usize>) -> bool {
        let may_be_value = self.read < self.trusted && self.tagged_mark.is_none();
        let end = may_be_value.then(|| measure(&self.bytes[self.read..])).flatten().map(|length| self.read + length);
        let next = end
            .map(|end| (end, self.first_suspect(end)))
            .filter(|(end, next)| *end == self.bytes.len() || *next < self.bytes.len());
        next.map(|(_, next)| self.trusted = next).is_some()
    }

    /// The error that the bytes held back spell. A stream that was cut has one only after a mark.
    pub fn error(&self, was_cut: bool) -> Option<String> {
        let held = String::from_utf8_lossy(&self.bytes[self.trusted..]);
        let text = match &self.tagged_mark {
            // The last line has the text's length and the tag.
            Some(mark) => held
                .strip_prefix(mark)
                .map(|rest| rest.trim_end_matches(MARK).trim_end())
                .map(|rest| rest.rsplit_once('\n').map_or(rest, |(text, _)| text)),
            None if was_cut => held.rsplit_once(MARK).map(|(_, text)| text),
            None => Some(&*held),
        };
        text.map(str::trim).filter(|text| text.contains(OPENINGS[0])).map(str::to_owned)
    }
}

/// The text names its server's version, and a newer server would have cut the stream.
fn ends_as_unmarked_error(held: &[u8]) -> bool {
    let tail = String::from_utf8_lossy(&held[held.len().saturating_sub(200)..]);
    let version = tail.strip_suffix(")\n").and_then(|tail| tail.rsplit_once("(version ")).map(|(_, version)| version);
    version.is_some_and(|version| {
        version.split('.').take(2).map(|number| number.parse::<u32>().ok()).lt([Some(24), Some(11)])
    })
}
