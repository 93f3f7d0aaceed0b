//! The lengths, strings and header of `RowBinaryWithNamesAndTypes`, from bytes that may not all be there yet.

#[derive(Debug, PartialEq)]
pub enum Problem {
    /// More bytes are needed.
    Incomplete,
    Malformed(&'static str),
    /// Says what a map has that a PHP array cannot.
    NoArray(&'static str),
}

pub type Decoded<T> = Result<T, Problem>;

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        self.0.split_off(..length).ok_or(Problem::Incomplete)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Problem::Incomplete)
    }

    #[inline]
    pub fn number(&mut self) -> Decoded<usize> {
        let mut number = 0;
        for shift in (0..56).step_by(7) {
            let [byte] = self.array()?;
            number |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Problem::Malformed("a length is too long"))
    }

    /// Every element takes at least a byte, so a length beyond the bytes at hand means that more must come.
    #[inline]
    pub fn length(&mut self) -> Decoded<usize> {
        Some(self.number()?).filter(|length| *length <= self.0.len()).ok_or(Problem::Incomplete)
    }

    #[inline]
    pub fn string(&mut self) -> Decoded<&'a [u8]> {
        self.length().and_then(|length| self.take(length))
    }

    /// The name and the type's name of each column.
    pub fn header(&mut self) -> Decoded<Vec<(&'a [u8], &'a [u8])>> {
        let count = Some(self.length()?).filter(|count| *count > 0).ok_or(Problem::Malformed("it has no columns"))?;
        let names = (0..count).map(|_| self.string()).collect::<Decoded<Vec<_>>>()?;
        names.into_iter().map(|name| Ok((name, self.string()?))).collect()
    }
}
