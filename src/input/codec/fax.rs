//! CCITT Group 3 and 4, painted run by run: the bits are never packed.

use anyhow::{Result, anyhow, ensure};
use hayro_ccitt::{DecodeSettings, Decoder};

/// Fills `rows` with `tones`, the greys of the fax's white and of its black.
pub fn decode(
    data: &[u8],
    settings: &DecodeSettings,
    tones: [u8; 2],
    rows: &mut [&mut [u8]],
) -> Result<()> {
    let mut painter = Painter { tones, rows, painted: 0 };
    let outcome = hayro_ccitt::decode(data, &mut painter, settings);
    // What follows the last row is often malformed, and does not matter.
    if painter.painted < painter.rows.len() {
        outcome.map_err(|error| anyhow!("bad fax data: {error}"))?;
    }
    ensure!(painter.painted >= painter.rows.len(), "the fax data ends before the last row");
    Ok(())
}

struct Painter<'a, 'b> {
    tones: [u8; 2],
    rows: &'a mut [&'b mut [u8]],
    painted: usize,
}

impl Decoder for Painter<'_, '_> {
    fn push_row(&mut self, changes: &[u32]) {
        let Some(row) = self.rows.get_mut(self.painted) else { return };
        row.fill(self.tones[0]);
        for run in changes.chunks(2) {
            let end = run.get(1).map_or(row.len(), |&end| row.len().min(end as usize));
            if let Some(black) = row.get_mut(run[0] as usize..end) {
                black.fill(self.tones[1]);
            }
        }
        self.painted += 1;
    }
}
