use std::path::PathBuf;

use postmoore_app::{Machine, Offload, Speeds, Tier, Trace};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// A trace on a machine, to be replayed at several speeds.
#[pyclass(frozen)]
struct Replayer {
    trace: Trace,
    machine: Machine,
}

#[pymethods]
impl Replayer {
    #[new]
    fn new(
        trace: (PathBuf, Vec<u64>, Vec<Vec<u32>>, Vec<u32>),
        places: (Vec<u32>, Vec<u32>, Vec<u32>),
        hops: Vec<u8>,
        tiers: Vec<(Vec<u32>, Vec<f64>)>,
    ) -> Self {
        let ((path, counts, groups, communicators), (node, socket, switch)) = (trace, places);
        let tiers = tiers.into_iter().map(|(of_switch, exits)| Tier { of_switch, exits }).collect();
        let machine = Machine { node, socket, switch, hops, tiers };
        Self { trace: Trace { path, counts, groups, communicators }, machine }
    }

    /// An event that cannot be is a ValueError.
    fn run<'py>(
        &self,
        speeds: &Bound<'py, PyAny>,
        offloads: Vec<(u32, u8, u64, f64, bool)>,
        in_detail: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let py = speeds.py();
        let offloads = offloads.into_iter();
        let offloads =
            offloads.map(|(group, op, bytes, seconds, is_unseen)| ((group, op, bytes), Offload { seconds, is_unseen }));
        let fabric = (&self.machine, &speeds_of(speeds)?, &offloads.collect());
        let interruption = std::cell::OnceCell::new();
        let go_on = || py.check_signals().map_err(|error| interruption.set(error)).is_ok();
        let outcome = postmoore_app::replay(&self.trace, fabric, in_detail, go_on)
            .map_err(|error| interruption.into_inner().unwrap_or_else(|| PyValueError::new_err(error.to_string())))?;

        let found = PyDict::new(py);
        found.set_item("seconds", outcome.seconds)?;
        found.set_item("totals", outcome.totals)?;
        found.set_item("has_unreceived", outcome.has_unreceived)?;
        let stuck = outcome.stuck.iter().map(|stuck| (stuck.rank, stuck.calls, stuck.call, stuck.awaited));
        found.set_item("stuck", stuck.collect::<Vec<_>>())?;
        if let Some(timeline) = outcome.timeline {
            found.set_item("bin_seconds", timeline.bin_seconds)?;
            found.set_item("timeline", timeline.rows)?;
            found.set_item("last_rank", outcome.last_rank)?;
            let hops = outcome.critical_path.iter().flat_map(|hop| {
                [hop.from as f64, hop.to as f64, hop.began, hop.ended, hop.call as f64, hop.is_unseen as u8 as f64]
            });
            found.set_item("critical_path", numpy::PyArray1::from_iter(py, hops))?;
        }
        Ok(found)
    }
}

fn speeds_of(speeds: &Bound<'_, PyAny>) -> PyResult<Speeds> {
    macro_rules! attributes {
        ($($name:ident)*) => { Speeds { $($name: speeds.getattr(stringify!($name))?.extract()?),* } };
    }
    Ok(attributes!(
        message_latency hop_latency rendezvous_latency eager_limit eager_bandwidth stream_bandwidth ramp_size
        link_bandwidth node_latency node_rendezvous_latency socket_latency node_bandwidth reduce_bandwidth long_message
        compute_factor staging pinning seen
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Replayer>()
}
