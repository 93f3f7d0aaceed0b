//! Decoding a ClickHouse result never panics, and part of a value never passes for a whole one.

#![no_main]

#[path = "../../src/clickhouse/decode.rs"]
mod decode;
#[path = "../../src/clickhouse/dynamic.rs"]
mod dynamic;
#[path = "../../src/clickhouse/reader.rs"]
mod reader;
#[path = "../../src/clickhouse/types.rs"]
#[allow(dead_code, reason = "the encoder uses the rest")]
mod types;

use decode::Builder;
use reader::{Problem, Reader};

/// Makes nothing.
struct Sink;

impl Builder for Sink {
    type Value = ();
    type List = ();

    fn null(&self) {}
    fn bool(&self, _: bool) {}
    fn int(&self, _: i64) {}
    fn float(&self, _: f64) {}
    fn bytes(&self, _: &[u8]) {}
    fn time(&self, _: i64, nanoseconds: u32) {
        assert!(nanoseconds < 1_000_000_000);
    }
    fn list(&self, _: usize) {}
    fn add(&self, (): &mut (), _: Option<()>, (): ()) -> bool {
        true
    }
    fn finish(&self, (): ()) {}
}

// The input is a type's name, a line break and the values. It is also read as a header.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    drop(Reader(input).header());
    let (name, values) = input.split_at(input.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    let (Some(kind), mut reader) = (types::Type::parse(name), Reader(values)) else { return };
    loop {
        let before = reader.0;
        if reader.value(&kind, &Sink).is_err() {
            break;
        }
        let whole = before.len() - reader.0.len();
        assert_eq!(Reader(&before[..whole - 1]).value(&kind, &Sink), Err(Problem::Incomplete));
    }
});
