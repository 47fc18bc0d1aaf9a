//! `meter FOLDER PROGRAM [ARGUMENT...]` runs the program, and writes what it used into a new file in the folder.
//!
//! It starts inside the user's image, which may hold no Python, so that the container's start is not timed. It is
//! small because a child's peak memory starts from its parent's size. python/build.rs compiles it without Cargo, so it
//! can use no other crate.

mod energy;

use std::ffi::{c_int, c_long};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, exit};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, thread};

/// Far less than the minutes after which an energy counter starts again from zero.
const ENERGY_INTERVAL: Duration = Duration::from_secs(5);

#[repr(C)]
#[derive(Default)]
struct Usage {
    user: [c_long; 2],
    system: [c_long; 2],
    peak_kib: c_long,
    rest: [c_long; 13],
}

unsafe extern "C" {
    fn wait4(pid: c_int, status: *mut c_int, options: c_int, usage: *mut Usage) -> c_int;
}

fn main() {
    let mut arguments = env::args_os().skip(1);
    let (Some(folder), Some(program)) = (arguments.next().map(PathBuf::from), arguments.next()) else {
        fail(2, "usage: meter FOLDER PROGRAM [ARGUMENT...]");
    };
    let mut counters = energy::Counters::find(Path::new("/sys"));
    let start = Instant::now();
    let child = Command::new(&program)
        .args(arguments)
        .spawn()
        .unwrap_or_else(|error| fail(127, &format!("{} cannot be started: {error}", program.to_string_lossy())));
    let (end, ended) = channel::<()>();
    let watcher = thread::spawn(move || {
        while ended.recv_timeout(ENERGY_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            counters.update();
        }
        counters.update();
        counters.joules()
    });
    let (status, usage) = wait_for(child).unwrap_or_else(|error| fail(1, &error.to_string()));
    let wall_s = start.elapsed().as_secs_f64();
    drop(end);
    let status = status.code().unwrap_or_else(|| -status.signal().unwrap_or(1));
    let report = report(status, wall_s, &usage, watcher.join().ok().flatten());
    if let Err(error) = save(&folder, &report) {
        fail(1, &format!("{} cannot be written: {error}", folder.display()));
    }
    exit(if status < 0 { 128 - status } else { status });
}

/// The total over all children would include those that Apptainer ran before it became this process.
fn wait_for(child: Child) -> std::io::Result<(ExitStatus, Usage)> {
    let (mut status, mut usage) = (0, Usage::default());
    // SAFETY: `Usage` is laid out as Linux's `struct rusage`. No signal has a handler, so none interrupts the call.
    match unsafe { wait4(child.id() as c_int, &mut status, 0, &mut usage) } {
        -1 => Err(std::io::Error::last_os_error()),
        _ => Ok((ExitStatus::from_raw(status), usage)),
    }
}

fn report(status: i32, wall_s: f64, usage: &Usage, joules: Option<f64>) -> String {
    let cpu_s = (usage.user[0] + usage.system[0]) as f64 + (usage.user[1] + usage.system[1]) as f64 * 1e-6;
    let machine = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let node = env::var("SLURMD_NODENAME").unwrap_or_else(|_| machine.clone());
    let process = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let cpus = process.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap_or_default();
    let energy = joules.map_or(String::new(), |joules| format!("energy_j {joules}\n"));
    format!(
        "status {status}\nwall_s {wall_s}\ncpu_s {cpu_s}\npeak_kib {}\n{energy}machine {}\nnode {}\ncpus {}\n",
        usage.peak_kib,
        machine.trim(),
        node.trim(),
        cpus.trim()
    )
}

/// Ranks on other nodes share the folder, and may have the same process id.
fn save(folder: &Path, report: &str) -> std::io::Result<()> {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
    fs::File::create_new(folder.join(format!("{}-{now}.usage", std::process::id())))?.write_all(report.as_bytes())
}

fn fail(status: i32, message: &str) -> ! {
    eprintln!("{message}");
    exit(status)
}
