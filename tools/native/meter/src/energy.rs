//! The node's energy counters: HPE Cray's for the whole node, or else RAPL's for the processors and their memory.

use std::fs;
use std::path::{Path, PathBuf};

struct Counter {
    file: PathBuf,
    joules_per_count: f64,
    wraps_at: u64,
    last: u64,
    total: Option<u64>, // None once a reading has failed
}

pub struct Counters(Vec<Counter>);

fn number_in(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.split_whitespace().next()?.parse().ok()
}

impl Counter {
    fn open(file: PathBuf, joules_per_count: f64, wraps_at: u64) -> Option<Self> {
        Some(Self { last: number_in(&file)?, file, joules_per_count, wraps_at, total: Some(0) })
    }

    fn update(&mut self) -> Option<u64> {
        let now = number_in(&self.file)?;
        let gained = now.checked_sub(self.last).or_else(|| (now + self.wraps_at).checked_sub(self.last))?;
        self.last = now;
        Some(self.total? + gained)
    }
}

impl Counters {
    /// None of them where only some can be read: a part must not pass for the whole.
    pub fn find(sys: &Path) -> Self {
        if let Some(node) = Counter::open(sys.join("cray/pm_counters/energy"), 1.0, 0) {
            return Self(vec![node]);
        }
        let zones = fs::read_dir(sys.join("class/powercap")).into_iter().flatten().flatten();
        // The other zones overlap these: `core` lies within its package, and `intel-rapl-mmio` repeats it.
        let counters = zones
            .filter(|zone| zone.file_name().to_string_lossy().starts_with("intel-rapl:"))
            .map(|zone| zone.path())
            .filter(|zone| {
                let name = fs::read_to_string(zone.join("name")).unwrap_or_default();
                name.starts_with("package") || name.trim() == "dram"
            })
            .map(|zone| Counter::open(zone.join("energy_uj"), 1e-6, number_in(&zone.join("max_energy_range_uj"))?));
        Self(counters.collect::<Option<_>>().unwrap_or_default())
    }

    pub fn update(&mut self) {
        for counter in &mut self.0 {
            counter.total = counter.update();
        }
    }

    /// A counter that did not move, as in a virtual machine, has measured nothing.
    pub fn joules(&self) -> Option<f64> {
        let each = self.0.iter().map(|counter| Some(counter.total? as f64 * counter.joules_per_count));
        each.sum::<Option<f64>>().filter(|&joules| joules > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_and_memory_count_once_across_a_wrap() {
        let sys = std::env::temp_dir().join(format!("postmoore-meter-{}", std::process::id()));
        let zones = ["intel-rapl:0", "intel-rapl:0:0", "intel-rapl:0:1", "intel-rapl-mmio:0"];
        let set = |microjoules: [u64; 4]| {
            for ((zone, name), count) in zones.iter().zip(["package-0", "core", "dram", "package-0"]).zip(microjoules) {
                let folder = sys.join("class/powercap").join(zone);
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join("name"), format!("{name}\n")).unwrap();
                fs::write(folder.join("max_energy_range_uj"), "10000000\n").unwrap();
                fs::write(folder.join("energy_uj"), format!("{count}\n")).unwrap();
            }
        };
        assert_eq!(Counters::find(&sys).joules(), None);
        set([9_000_000, 0, 1_000_000, 0]);
        let mut counters = Counters::find(&sys);
        set([2_000_000, 2_000_000, 1_500_000, 3_000_000]);
        counters.update();
        assert_eq!(counters.joules(), Some(3.5));
        fs::remove_dir_all(&sys).unwrap();
        counters.update();
        assert_eq!(counters.joules(), None);
    }
}
