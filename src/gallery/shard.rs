//! Dividing the inputs among the jobs of a cluster.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64;

/// One of several shares of the inputs, written `I/N` with `I` from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    pub(super) index: u32,
    pub(super) count: u32,
}

impl Shard {
    /// Whether the file is in this share. Its path alone decides, so jobs agree even when scans
    /// arrive between their starts.
    pub(super) fn owns(self, path: &Path) -> bool {
        xxh3_64(path.as_os_str().as_encoded_bytes()) % u64::from(self.count)
            == u64::from(self.index)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            _ => Err("expected I/N with I from 0 to N - 1, such as 0/8"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_of_one_name_are_shared_out_evenly_and_once() {
        let paths: Vec<_> = (0..4000).map(|n| format!("/scans/{n}/default.jpg")).collect();
        let share = |index| {
            paths.iter().filter(|path| Shard { index, count: 4 }.owns(Path::new(path))).count()
        };
        let shares = [0, 1, 2, 3].map(share);
        assert_eq!(shares.iter().sum::<usize>(), paths.len());
        assert!(shares.iter().all(|share| (900..1100).contains(share)), "{shares:?}");
    }

    #[test]
    fn only_an_index_below_its_count_parses() {
        assert_eq!("2/3".parse(), Ok(Shard { index: 2, count: 3 }));
        for text in ["3/3", "0/0", "-1/3", "1", "a/b", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
