//! How long a message takes. Alone, it takes what `collectives model` says; with others, it queues.

/// Sets of switches, such as leaves or pods, and the cables that leave each.
pub struct Tier {
    pub of_switch: Vec<u32>,
    pub exits: Vec<f64>,
}

/// Where each rank lies. Nodes and sockets are numbered in the order of the ranks.
pub struct Machine {
    pub node: Vec<u32>,
    pub socket: Vec<u32>,
    pub switch: Vec<u32>,
    /// Cables between each two of the job's switches, row by row.
    pub hops: Vec<u8>,
    pub tiers: Vec<Tier>,
}

/// In seconds and bytes, under the names of the `fabric` facet. A rate that never limits is infinite.
pub struct Speeds {
    pub message_latency: f64,
    pub hop_latency: f64,
    pub rendezvous_latency: f64,
    pub eager_limit: f64,
    pub eager_bandwidth: f64,
    pub stream_bandwidth: f64,
    pub ramp_size: f64,
    pub link_bandwidth: f64,
    pub node_latency: f64,
    pub node_rendezvous_latency: f64,
    pub socket_latency: f64,
    pub node_bandwidth: f64,
    pub reduce_bandwidth: f64,
    pub long_message: f64,
    /// Multiplies the recorded computation.
    pub compute_factor: f64,
    /// The latency and rate of a copy between device and host, where buffers go through the host.
    pub staging: Option<(f64, f64)>,
    /// The cost of pinning a device's buffer, where it is sent directly.
    pub pinning: Option<f64>,
    /// The sizes that the fabric was fitted to.
    pub seen: (f64, f64),
}

impl Speeds {
    pub fn needs_handshake(&self, bytes: f64) -> bool {
        bytes > self.eager_limit || self.pinning.is_some() && bytes > 0.0
    }

    pub fn copy(&self, bytes: f64) -> f64 {
        self.staging.filter(|_| bytes > 0.0).map_or(0.0, |(latency, rate)| latency + bytes / rate)
    }

    pub fn pin(&self, bytes: f64) -> f64 {
        self.pinning.filter(|_| bytes > 0.0).unwrap_or(0.0)
    }

    pub fn is_unseen(&self, bytes: f64) -> bool {
        bytes < self.seen.0 || bytes > self.seen.1
    }

    /// Filling a pipeline of the best segment size costs in proportion to the root of the message.
    fn ramped(&self, bytes: f64) -> f64 {
        if bytes > self.eager_limit { bytes + (bytes * self.ramp_size).sqrt() } else { bytes }
    }

    /// Of a rank, for a message to another node.
    pub fn moving(&self, bytes: f64) -> f64 {
        self.ramped(bytes) / if bytes > self.eager_limit { self.stream_bandwidth } else { self.eager_bandwidth }
    }
}

/// Serves messages in turn. Packets interleave, so a short message passes the long ones, and delays those that follow.
#[derive(Clone, Copy, Default)]
struct Queue {
    short: f64,
    all: f64,
}

impl Queue {
    fn serve(&mut self, start: f64, seconds: f64, is_long: bool) -> f64 {
        self.all = self.all.max(start) + seconds;
        if is_long {
            return self.all;
        }
        self.short = self.short.max(start) + seconds;
        self.short
    }
}

/// A queue out of, and one into, each of some places.
struct Ports(Vec<[Queue; 2]>);

impl Ports {
    fn new(count: usize) -> Self {
        Self(vec![Default::default(); count])
    }

    fn pass(&mut self, (from, to): (usize, usize), start: f64, seconds: (f64, f64), is_long: bool) -> f64 {
        self.0[from][0].serve(start, seconds.0, is_long).max(self.0[to][1].serve(start, seconds.1, is_long))
    }
}

pub struct Network<'a> {
    machine: &'a Machine,
    speeds: &'a Speeds,
    switches: usize,
    memory: Ports,
    ranks: Ports,
    adapters: Ports,
    tiers: Vec<Ports>,
}

impl<'a> Network<'a> {
    pub fn new(machine: &'a Machine, speeds: &'a Speeds) -> Self {
        let [memory, ranks, adapters] = [(); 3].map(|()| Ports::new(machine.node.len()));
        let tiers = machine.tiers.iter().map(|tier| Ports::new(tier.exits.len())).collect();
        Self { machine, speeds, switches: machine.hops.len().isqrt(), memory, ranks, adapters, tiers }
    }

    pub fn latency(&self, from: u32, to: u32) -> f64 {
        let (Machine { node, socket, switch, hops, .. }, speeds) = (self.machine, self.speeds);
        let (from, to) = (from as usize, to as usize);
        if node[from] == node[to] {
            return speeds.node_latency + if socket[from] == socket[to] { 0.0 } else { speeds.socket_latency };
        }
        let cables = hops[switch[from] as usize * self.switches + switch[to] as usize];
        speeds.message_latency + (1.0 + cables as f64) * speeds.hop_latency
    }

    /// When a message arrives that is free to go at `now`. It leaves the slowest of its queues last.
    pub fn carry(&mut self, from: u32, to: u32, bytes: f64, now: f64, has_handshake: bool) -> f64 {
        let (machine, speeds, latency) = (self.machine, self.speeds, self.latency(from, to));
        let (ends, is_long) = ((from as usize, to as usize), bytes > speeds.eager_limit);
        let nodes = (machine.node[ends.0] as usize, machine.node[ends.1] as usize);
        let handshake = if nodes.0 == nodes.1 { speeds.node_rendezvous_latency } else { speeds.rendezvous_latency };
        let start = if has_handshake { now + handshake + speeds.pin(bytes) } else { now };
        if nodes.0 == nodes.1 {
            let seconds = speeds.ramped(bytes) / speeds.node_bandwidth;
            return self.memory.pass(ends, start, (seconds, seconds), is_long) + latency;
        }
        let (moving, on_cable) = (speeds.moving(bytes), bytes / speeds.link_bandwidth);
        let mut end = self.ranks.pass(ends, start, (moving, moving), is_long);
        if on_cable > 0.0 {
            end = end.max(self.adapters.pass(nodes, start, (on_cable, on_cable), is_long));
            for (tier, ports) in machine.tiers.iter().zip(&mut self.tiers) {
                let [home, away] = [ends.0, ends.1].map(|rank| tier.of_switch[machine.switch[rank] as usize] as usize);
                if home != away {
                    let seconds = (on_cable / tier.exits[home], on_cable / tier.exits[away]);
                    end = end.max(ports.pass((home, away), start, seconds, is_long));
                }
            }
        }
        end + latency
    }
}
