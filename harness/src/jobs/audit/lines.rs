//! The lines of a log, compressed or plain, within limits.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Result, ensure};

pub const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const MAX_LINE_BYTES: u64 = 32 << 20;
const MAX_LOG_BYTES: u64 = 4 << 30;
const MAX_LINES: u64 = 20_000_000;
/// A window of 32 MiB; DSH writes with far less.
const MAX_WINDOW_LOG: u32 = 25;

pub struct Lines<'a> {
    reader: Box<dyn BufRead + 'a>,
    line: Vec<u8>,
    bytes: u64,
    pub number: u64,
    /// Whether the log stops inside a frame or a line.
    pub is_cut_off: bool,
}

impl<'a> Lines<'a> {
    pub fn new(mut input: impl BufRead + 'a) -> io::Result<Self> {
        let reader: Box<dyn BufRead> = if input.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            let mut decoder = zstd::Decoder::with_buffer(input)?;
            decoder.window_log_max(MAX_WINDOW_LOG)?;
            Box::new(BufReader::with_capacity(1 << 17, decoder))
        } else {
            Box::new(input)
        };
        Ok(Self {
            reader,
            line: Vec::new(),
            bytes: 0,
            number: 0,
            is_cut_off: false,
        })
    }

    /// The next line that is whole and not blank.
    pub fn next(&mut self) -> Result<Option<&str>> {
        loop {
            self.line.clear();
            self.number += 1;
            match self
                .reader
                .by_ref()
                .take(MAX_LINE_BYTES + 1)
                .read_until(b'\n', &mut self.line)
            {
                Ok(0) => return Ok(None),
                Ok(length) => self.bytes += length as u64,
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
                Err(error) => return Err(error.into()),
            }
            ensure!(
                self.line.len() as u64 <= MAX_LINE_BYTES,
                "it is over the limit of {} MiB",
                MAX_LINE_BYTES >> 20
            );
            ensure!(
                self.bytes <= MAX_LOG_BYTES,
                "the log is over the limit of {} GiB",
                MAX_LOG_BYTES >> 30
            );
            ensure!(
                self.number <= MAX_LINES,
                "the log is over the limit of {MAX_LINES} lines"
            );
            if self.line.trim_ascii().is_empty() {
                continue;
            }
            let is_partial = || {
                serde_json::from_slice::<serde::de::IgnoredAny>(&self.line)
                    .is_err_and(|error| error.is_eof())
            };
            if !self.line.ends_with(b"\n") && is_partial() {
                break;
            }
            return Ok(Some(
                str::from_utf8(&self.line)?.trim_start_matches('\u{feff}'),
            ));
        }
        self.is_cut_off = true;
        Ok(None)
    }
}
