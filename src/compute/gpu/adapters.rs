//! Lists adapters, and picks the one that the user means.

use std::fmt;

use serde::Serialize;

use super::allotment::Allotment;
use crate::compute::DeviceChoice;
use crate::{Error, Result};

/// What an adapter is, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AdapterKind {
    /// A card of its own.
    Discrete,
    /// A GPU that shares the CPU's memory.
    Integrated,
    /// A GPU seen through a hypervisor.
    Virtual,
    /// A program that plays a GPU on the CPU, or an adapter that does not say what it is.
    Software,
}

/// An adapter that `--device` can name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AdapterInfo {
    /// Its place in the list.
    pub number: usize,
    /// The name that its driver gives.
    pub name: String,
    /// Hardware or software.
    pub kind: AdapterKind,
    /// `vulkan`, `metal` or `dx12`.
    pub backend: &'static str,
    /// The driver and its version.
    pub driver: String,
    /// Its maker's PCI vendor code.
    pub vendor: u32,
    /// Its address on the PCI bus, such as `0000:3b:00.0`.
    pub pci_id: Option<String>,
}

impl fmt::Display for AdapterInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, name, backend, driver, .. } = self;
        let kind = format!("{:?}", self.kind).to_lowercase();
        write!(f, "{number}  {name}  [{kind}, {backend}, {driver}]")?;
        self.pci_id.iter().try_for_each(|id| write!(f, "  {id}"))
    }
}

/// Every adapter, best first.
pub fn adapters() -> Vec<AdapterInfo> {
    enumerate().1
}

fn enumerate() -> (Vec<wgpu::Adapter>, Vec<AdapterInfo>) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle_from_env()
    });
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    adapters.sort_by_cached_key(|adapter| {
        let info = describe((0, adapter));
        (info.kind, info.backend != "vulkan", info.pci_id)
    });
    let infos = adapters.iter().enumerate().map(describe).collect();
    (adapters, infos)
}

fn describe((number, adapter): (usize, &wgpu::Adapter)) -> AdapterInfo {
    let info = adapter.get_info();
    AdapterInfo {
        number,
        name: info.name,
        kind: match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
            wgpu::DeviceType::VirtualGpu => AdapterKind::Virtual,
            wgpu::DeviceType::Cpu | wgpu::DeviceType::Other => AdapterKind::Software,
        },
        backend: info.backend.to_str(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        vendor: info.vendor,
        pci_id: Some(info.device_pci_bus_id).filter(|id| !id.is_empty()),
    }
}

pub(super) fn choose(choice: &DeviceChoice) -> Result<(wgpu::Adapter, AdapterInfo)> {
    let (mut adapters, infos) = enumerate();
    let info = pick(&infos, choice, &Allotment::from_environment())?;
    Ok((adapters.swap_remove(info.number), info.clone()))
}

/// A number or a PCI id is taken as it is. Otherwise the allotment decides among equal cards.
fn pick<'a>(
    all: &'a [AdapterInfo],
    choice: &DeviceChoice,
    allotment: &Allotment,
) -> Result<&'a AdapterInfo> {
    let refuse =
        |cause: &str| Error::Device(format!("{cause}; `scribal devices` lists the adapters"));
    let mut fitting: Vec<_> = all.iter().collect();
    if let DeviceChoice::Adapter(text) = choice {
        let wanted = text.to_lowercase();
        let missing = || refuse(&format!("no adapter matches {text:?}"));
        // Model numbers such as 4090 are parts of names.
        if let Ok(number @ ..100) = wanted.parse::<usize>() {
            return all.get(number).ok_or_else(missing);
        }
        if let Some(info) = all.iter().find(|info| has_pci_id(info, &wanted)) {
            return Ok(info);
        }
        fitting.retain(|info| !wanted.is_empty() && info.name.to_lowercase().contains(&wanted));
        fitting.first().ok_or_else(missing)?;
    } else {
        fitting.retain(|info| info.kind != AdapterKind::Software);
        fitting.first().ok_or_else(|| refuse("found no hardware GPU"))?;
    }
    let ours =
        |info: &&AdapterInfo| info.kind == AdapterKind::Software || allotment.allows(info, all);
    fitting.into_iter().find(ours).ok_or_else(|| {
        refuse("this job was not given that GPU (see CUDA_VISIBLE_DEVICES, or Slurm's --gpus)")
    })
}

/// Takes `3b:00.0`, `0000:3b:00.0` and nvidia-smi's `00000000:3b:00.0`.
fn has_pci_id(info: &AdapterInfo, wanted: &str) -> bool {
    let same = |id: &String| id.ends_with(wanted) || wanted.ends_with(id);
    wanted.contains(':') && info.pci_id.as_ref().is_some_and(same)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two NVIDIA cards, an AMD card and a software adapter.
    fn node() -> Vec<AdapterInfo> {
        let cards = [("NVIDIA RTX 4090", 0x10de), ("NVIDIA RTX 4090", 0x10de), ("Radeon", 0x1002)];
        let all = cards.into_iter().chain([("llvmpipe (LLVM 15)", 0)]).enumerate();
        all.map(|(number, (name, vendor))| AdapterInfo {
            number,
            name: name.into(),
            kind: if vendor == 0 { AdapterKind::Software } else { AdapterKind::Discrete },
            backend: "vulkan",
            driver: String::new(),
            vendor,
            pci_id: (vendor != 0).then(|| format!("0000:{number}b:00.0")),
        })
        .collect()
    }

    fn picked(all: &[AdapterInfo], choice: &str, variables: &[(&str, &str)]) -> Option<usize> {
        let variables =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let uuids = vec![("GPU-8932f937-d72c".into(), "0000:1b:00.0".into())];
        let Ok(choice) = choice.parse();
        pick(all, &choice, &Allotment { variables, uuids }).ok().map(|info| info.number)
    }

    #[test]
    fn an_adapter_is_named_by_number_pci_id_or_name() {
        let names =
            ["2", "00000000:1B:00.0", "2b:00.0", "LLVMpipe", "4090", "gpu", "7", "intel", ""];
        let expected = [Some(2), Some(1), Some(2), Some(3), Some(0), Some(0), None, None, None];
        assert_eq!(names.map(|name| picked(&node(), name, &[])), expected);
    }

    #[test]
    fn a_software_adapter_is_taken_only_by_name() {
        assert_eq!(["auto", "gpu"].map(|choice| picked(&node()[3..], choice, &[])), [None, None]);
    }

    #[test]
    fn a_job_takes_the_card_that_it_was_given() {
        let job = ("SLURM_JOB_ID", "7");
        let cuda = |value| picked(&node(), "auto", &[job, ("CUDA_VISIBLE_DEVICES", value)]);
        let values = ["0", "1", "5,1", "GPU-8932f937", "GPU-0000", "", "NoDevFiles"];
        assert_eq!(values.map(cuda), [Some(0), Some(1), Some(1), Some(1), None, None, None]);
        assert_eq!(picked(&node(), "gpu", &[job, ("ROCR_VISIBLE_DEVICES", "0")]), Some(2));
        assert_eq!(picked(&node(), "4090", &[("CUDA_VISIBLE_DEVICES", "1")]), Some(1));
        assert_eq!(picked(&node(), "gpu", &[job]), None);
        assert_eq!(picked(&node(), "llvmpipe", &[job]), Some(3));
        // A control group that hides the other cards renumbers this one.
        assert_eq!(picked(&node()[1..], "gpu", &[job, ("CUDA_VISIBLE_DEVICES", "0")]), Some(1));
    }
}
