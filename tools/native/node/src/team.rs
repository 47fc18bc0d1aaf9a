//! One thread on each of some CPUs, and the time that they take together.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

pub struct Team {
    size: usize,
    arrivals: AtomicUsize,
    epoch: Instant,
}

/// When one thread began and ended a step, in seconds since its team began.
pub type Span = (f64, f64);

impl Team {
    /// Spins, since threads that sleep wake up tens of microseconds apart.
    pub fn meet(&self) {
        let goal = (self.arrivals.fetch_add(1, Ordering::AcqRel) / self.size + 1) * self.size;
        while self.arrivals.load(Ordering::Acquire) < goal {
            std::hint::spin_loop();
        }
    }

    pub fn step(&self, work: impl FnOnce()) -> Span {
        self.meet();
        let start = self.epoch.elapsed().as_secs_f64();
        work();
        (start, self.epoch.elapsed().as_secs_f64())
    }
}

/// Runs `prepare` and then `work` on each CPU. If any thread cannot prepare, none works, so that none waits for ever.
pub fn run<S, R: Send>(
    cpus: &[usize],
    prepare: impl Fn() -> io::Result<S> + Sync,
    work: impl Fn(&Team, S) -> R + Sync,
) -> io::Result<Vec<R>> {
    let team = Team { size: cpus.len(), arrivals: AtomicUsize::new(0), epoch: Instant::now() };
    let failures = AtomicUsize::new(0);
    let member = |cpu| {
        let state = pin(cpu).and_then(|()| prepare());
        failures.fetch_add(usize::from(state.is_err()), Ordering::AcqRel);
        team.meet();
        state.map(|state| (failures.load(Ordering::Acquire) == 0).then(|| work(&team, state)))
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = cpus.iter().map(|&cpu| scope.spawn(move || member(cpu))).collect();
        threads.into_iter().filter_map(|thread| thread.join().expect("a kernel panicked").transpose()).collect()
    })
}

/// For each step, the time from the first thread's start to the last one's end.
pub fn together(spans: &[Vec<Span>]) -> Vec<f64> {
    (0..spans.first().map_or(0, Vec::len))
        .map(|step| {
            let start = spans.iter().map(|own| own[step].0).fold(f64::INFINITY, f64::min);
            spans.iter().map(|own| own[step].1).fold(0.0, f64::max) - start
        })
        .collect()
}

fn pin(cpu: usize) -> io::Result<()> {
    // Not a cpu_set_t, which ends at 1,024 CPUs.
    let mut mask = vec![0u64; cpu / 64 + 1];
    mask[cpu / 64] = 1 << (cpu % 64);
    // SAFETY: the size is that of the mask.
    match unsafe { libc::sched_setaffinity(0, size_of_val(&mask[..]), mask.as_ptr().cast()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(test)]
pub fn own_cpu() -> usize {
    // SAFETY: it takes no arguments.
    usize::try_from(unsafe { libc::sched_getcpu() }).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_lasts_from_the_first_start_to_the_last_end() {
        assert_eq!(together(&[vec![(1.0, 2.0), (5.0, 9.0)], vec![(1.5, 4.0), (4.0, 6.0)]]), [3.0, 5.0]);
    }

    #[test]
    fn a_cpu_that_is_not_there_is_an_error_and_no_deadlock() {
        assert!(run(&[own_cpu(), 100_000], || Ok(()), |team, ()| team.meet()).is_err());
    }
}
