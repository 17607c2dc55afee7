//! The cards that a scheduler gave this job.
//!
//! Slurm names them in each maker's variable, counting that maker's cards in PCI order. Vulkan
//! ignores those variables, so without this every job on a node would take the first card.

use std::collections::HashMap;
use std::fs;

use super::AdapterInfo;

/// Each maker's PCI vendor code and variable.
const VARIABLES: [(u32, &str); 3] = [
    (0x10de, "CUDA_VISIBLE_DEVICES"),
    (0x1002, "ROCR_VISIBLE_DEVICES"),
    (0x8086, "ZE_AFFINITY_MASK"),
];
const SLURM_JOB: &str = "SLURM_JOB_ID";

pub struct Allotment {
    pub variables: HashMap<String, String>,
    /// The UUID and PCI id of each NVIDIA card.
    pub uuids: Vec<(String, String)>,
}

impl Allotment {
    pub fn from_environment() -> Self {
        let names = VARIABLES.iter().map(|&(_, name)| name).chain([SLURM_JOB]);
        let variables = names.filter_map(|name| Some((name.into(), std::env::var(name).ok()?)));
        let cards = fs::read_dir("/proc/driver/nvidia/gpus").into_iter().flatten().flatten();
        let uuids = cards.filter_map(|card| {
            let information = fs::read_to_string(card.path().join("information")).ok()?;
            let uuid = information.lines().find_map(|line| line.strip_prefix("GPU UUID:"))?;
            Some((uuid.trim().to_owned(), card.file_name().into_string().ok()?))
        });
        Self { variables: variables.collect(), uuids: uuids.collect() }
    }

    /// Whether this job may use `card`, one of `all`.
    pub fn allows(&self, card: &AdapterInfo, all: &[AdapterInfo]) -> bool {
        let variable = VARIABLES.iter().find(|&&(vendor, _)| vendor == card.vendor);
        let Some(given) = variable.and_then(|&(_, name)| self.variables.get(name)) else {
            return !self.variables.contains_key(SLURM_JOB);
        };
        let comes_before = |other: &&AdapterInfo| {
            (other.vendor, other.backend) == (card.vendor, card.backend)
                && (&other.pci_id, other.number) < (&card.pci_id, card.number)
        };
        let place = all.iter().filter(comes_before).count();
        given.split(',').map(str::trim).any(|entry| {
            let names_card = |(uuid, pci_id): &(String, String)| {
                uuid.starts_with(entry) && card.pci_id.as_ref() == Some(pci_id)
            };
            entry.parse() == Ok(place)
                || entry.starts_with("GPU-") && self.uuids.iter().any(names_card)
        })
    }
}
