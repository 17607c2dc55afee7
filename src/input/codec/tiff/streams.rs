//! A chunk's compressed bytes as a stream of its plain ones.

use std::io::{self, BufRead, Read};

use weezl::decode::{Configuration, Decoder};
use weezl::{BitOrder, LzwStatus};

/// Reverses the bits of every byte.
pub struct Reversed<R>(pub R);

impl<R: Read> Read for Reversed<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(bytes)?;
        bytes[..count].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        Ok(count)
    }
}

pub struct Lzw<R> {
    input: R,
    decoder: Decoder,
}

impl<R: BufRead> Lzw<R> {
    pub fn new(mut input: R) -> io::Result<Self> {
        // Early libtiff packed its codes from the low bit, which shows in the opening clear code.
        let configuration = match input.fill_buf()? {
            [0, second, ..] if second & 1 == 1 => Configuration::new(BitOrder::Lsb, 8),
            _ => Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
        };
        Ok(Self { input, decoder: configuration.with_yield_on_full_buffer(true).build() })
    }
}

impl<R: BufRead> Read for Lzw<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            let step = self.decoder.decode_bytes(self.input.fill_buf()?, bytes);
            self.input.consume(step.consumed_in);
            let status =
                step.status.map_err(|error| io::Error::other(format!("bad LZW data: {error}")))?;
            if step.consumed_out > 0 || !matches!(status, LzwStatus::Ok) {
                return Ok(step.consumed_out);
            }
        }
    }
}

/// PackBits: a signed count, then that many bytes plus one, or one byte to repeat.
pub struct PackBits<R> {
    input: R,
    left_in_run: usize,
    repeated: Option<u8>,
}

impl<R: Read> PackBits<R> {
    pub fn new(input: R) -> Self {
        Self { input, left_in_run: 0, repeated: None }
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.input.read_exact(&mut byte).map(|()| byte[0])
    }
}

impl<R: Read> Read for PackBits<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while self.left_in_run == 0 {
            let count = self.byte()?.cast_signed();
            if count != i8::MIN {
                self.left_in_run = usize::from(count.unsigned_abs()) + 1;
                self.repeated = if count < 0 { Some(self.byte()?) } else { None };
            }
        }
        let count = self.left_in_run.min(bytes.len());
        match self.repeated {
            Some(byte) => bytes[..count].fill(byte),
            None => self.input.read_exact(&mut bytes[..count])?,
        }
        self.left_in_run -= count;
        Ok(count)
    }
}
