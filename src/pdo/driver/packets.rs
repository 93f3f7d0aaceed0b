//! Finding where one answer ends in the packets of MySQL's protocol, as mysqlnd speaks it: a list of definitions or rows ends with a
//! packet of its own.

#![deny(unsafe_code)]
#![cfg_attr(not(mysqlnd), allow(dead_code))]

const HEADER: usize = 4;
/// A packet of this length goes on in the next.
const FULL: usize = 0xff_ffff;
const OK: u8 = 0;
const END: u8 = 0xfe;
const ERROR: u8 = 0xff;

#[derive(Default)]
pub struct Packets {
    pub bytes: Vec<u8>,
    is_of_prepare: bool,
    /// How many lists are still to end. `None` before the first packet.
    lists: Option<u8>,
    is_continued: bool,
    pub is_lost: bool,
}

impl Packets {
    pub fn new(is_of_prepare: bool) -> Self {
        Self { is_of_prepare, ..Self::default() }
    }

    pub fn has_ended(&self) -> bool {
        self.is_lost || self.lists == Some(0) && !self.is_continued
    }

    /// Takes the whole packets that are its own from the start of those bytes, and says how many bytes that was.
    pub fn take_from(&mut self, received: &[u8]) -> usize {
        let mut taken = 0;
        while !self.has_ended()
            && let [low, middle, high, _, ref rest @ ..] = received[taken..]
            && let Some(body) = rest.get(..u32::from_le_bytes([low, middle, high, 0]) as usize)
        {
            if !self.is_continued {
                self.lists = Some(self.lists_after(body));
            }
            (self.is_continued, taken) = (body.len() == FULL, taken + HEADER + body.len());
        }
        self.bytes.extend_from_slice(&received[..taken]);
        taken
    }

    fn lists_after(&self, body: &[u8]) -> u8 {
        match (self.lists, body) {
            (_, [ERROR, ..]) => 0,
            (None, [OK, _, _, _, _, a, b, c, d, ..]) if self.is_of_prepare => {
                let (has_columns, has_parameters) = (a | b != 0, c | d != 0);
                u8::from(has_columns) + u8::from(has_parameters)
            }
            (None, [OK, ..]) => 0,
            // The columns, and then the rows.
            (None, _) => 2,
            // A row that begins with this byte has at least 16 MiB.
            (Some(lists), [END, ..]) if body.len() < 9 => lists - 1,
            (Some(lists), _) => lists,
        }
    }

    /// That of the statement which the server has prepared.
    pub fn prepared_id(&self) -> Option<u32> {
        match self.bytes[..] {
            [_, _, _, _, OK, a, b, c, d, ..] if self.is_of_prepare => Some(u32::from_le_bytes([a, b, c, d])),
            _ => None,
        }
    }
}

/// Appends a request, which must fit into one packet.
pub fn write_request(output: &mut Vec<u8>, command: u8, body: &[u8]) {
    output.extend_from_slice(&(body.len() as u32 + 1).to_le_bytes());
    output.push(command);
    output.extend_from_slice(body);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packets(bodies: &[&[u8]]) -> Vec<u8> {
        bodies.iter().flat_map(|body| [&(body.len() as u32).to_le_bytes(), *body].concat()).collect()
    }

    #[test]
    fn an_answer_ends_at_its_last_byte_however_it_arrives() {
        let (end, error): (&[u8], &[u8]) = (&[END, 0, 0, 2, 0], &[ERROR, 1, 2]);
        let prepared = |columns, parameters| [OK, 7, 0, 0, 0, columns, 0, parameters, 0, 0, 0, 0];
        let (long_row, full_row) = (vec![END; FULL], vec![1; FULL]);
        let answers: [(bool, Vec<u8>); 10] = [
            (false, packets(&[&[OK, 0, 0, 2, 0, 0, 0]])),
            (false, packets(&[error])),
            (false, packets(&[&[1], b"column", end, end])),
            (false, packets(&[&[1], b"column", end, &[OK, 0, 5], &[0xfb], end])),
            (false, packets(&[&[1], b"column", end, b"row", error])),
            (false, packets(&[&[1], b"column", end, &long_row, end, &full_row, error, &full_row, b"", end])),
            (true, packets(&[&prepared(0, 0)])),
            (true, packets(&[&prepared(1, 0), b"column", end])),
            (true, packets(&[&prepared(1, 2), b"one", b"two", end, b"column", end])),
            (true, packets(&[error])),
        ];
        for (is_of_prepare, answer) in answers {
            let received = [&answer[..], &packets(&[error])].concat();
            for cut in (0..answer.len().min(60)).chain([answer.len() - 1]) {
                let mut reply = Packets::new(is_of_prepare);
                let first = reply.take_from(&received[..cut]);
                assert!(!reply.has_ended());
                reply.take_from(&received[first..]);
                assert!(reply.has_ended() && reply.bytes == answer);
                assert_eq!(reply.prepared_id(), (is_of_prepare && answer[HEADER] == OK).then_some(7));
            }
        }
    }
}
