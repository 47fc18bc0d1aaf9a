//! One rank's steps in a collective. Allreduce, barrier and broadcast are those of `collectives model`.

use crate::network::{Machine, Speeds};
use crate::trace::{Event, op};

// Up to these sizes, fewer and longer messages are better. They are MPICH's.
const SHORT_ALLTOALL_BLOCK: f64 = 256.0;
const SHORT_ALLGATHER: f64 = 524_288.0;

/// A send and a receive at once, either of which may be absent.
#[derive(Clone, Copy)]
pub struct Trade {
    pub to: Option<u32>,
    pub from: Option<u32>,
    pub bytes: f64,
    pub combines: bool,
}

#[derive(Clone, Copy)]
pub enum Step {
    Trade(Trade),
    /// Starts together with the next step.
    AlsoTrade(Trade),
    /// The same trade, so many more times.
    Ring(Trade, u32),
    /// A trade with the ranks this far ahead and behind, and then with all that are farther.
    Pairwise(f64, u32),
    /// The switches combine what the nodes' leaders send.
    Aggregate(f64),
    Pause(f64),
}

/// The ranks of a communicator.
pub struct Group<'a> {
    pub members: &'a [u32],
    sorted: Vec<u32>,
    place_of_sorted: Vec<u32>,
    socket_leaders: Vec<u32>,
    pub node_leaders: Vec<u32>,
}

impl<'a> Group<'a> {
    pub fn new(members: &'a [u32], machine: &Machine) -> Self {
        let mut place_of_sorted: Vec<u32> = (0..members.len() as u32).collect();
        place_of_sorted.sort_by_key(|&place| members[place as usize]);
        let sorted: Vec<u32> = place_of_sorted.iter().map(|&place| members[place as usize]).collect();
        let leaders = |home: &[u32]| {
            sorted.chunk_by(|&a, &b| home[a as usize] == home[b as usize]).map(|together| together[0]).collect()
        };
        let (socket_leaders, node_leaders) = (leaders(&machine.socket), leaders(&machine.node));
        Self { members, sorted, place_of_sorted, socket_leaders, node_leaders }
    }

    pub fn place_of(&self, rank: u32) -> Option<usize> {
        Some(self.place_of_sorted[self.sorted.binary_search(&rank).ok()?] as usize)
    }

    /// The steps of the rank at `place`. `in_network` is the switches' time, where they take part.
    pub fn steps(&self, place: usize, event: &Event, in_network: Option<f64>, on: (&Machine, &Speeds)) -> Vec<Step> {
        let (bytes, root, count) = (event.bytes as f64, event.peer.max(0) as usize, self.members.len());
        let (all, mut steps) = (Circle { ranks: self.members, me: place, first: 0 }, Vec::with_capacity(16));
        match event.op {
            op::BARRIER | op::ALLREDUCE | op::BROADCAST => self.by_nodes(&mut steps, place, event, in_network, on),
            op::REDUCE => all.from(root).climb(&mut steps, true, |_| bytes),
            op::GATHER => all.from(root).climb(&mut steps, false, |ranks| bytes * ranks as f64),
            op::SCATTER => all.from(root).descend(&mut steps, |ranks| bytes * ranks as f64),
            op::REDUCE_SCATTER => all.folded(&mut steps, bytes, |core, steps| core.halve(steps, bytes)),
            op::SCAN => steps.extend(all.doublings().map(|far| {
                let to = (place + far < count).then(|| all.rank(place + far));
                Step::Trade(Trade { to, from: place.checked_sub(far).map(|at| all.rank(at)), bytes, combines: true })
            })),
            op::ALLGATHER if bytes * count as f64 > SHORT_ALLGATHER => all.ring(&mut steps, bytes),
            op::ALLGATHER => all.bruck(&mut steps, |far| bytes * far.min(count - far) as f64),
            op::ALLTOALL if bytes > SHORT_ALLTOALL_BLOCK && count > 1 => steps.push(Step::Pairwise(bytes, 1)),
            op::ALLTOALL => all.bruck(&mut steps, |_| bytes * (count / 2) as f64),
            _ => {}
        }
        steps
    }

    /// With several ranks on each of several nodes, only the nodes' leaders use the network.
    fn by_nodes(&self, steps: &mut Vec<Step>, place: usize, event: &Event, tree: Option<f64>, on: (&Machine, &Speeds)) {
        let ((machine, speeds), leaders) = (on, &self.node_leaders);
        let (rank, bytes, is_broadcast) = (self.members[place], event.bytes as f64, event.op == op::BROADCAST);
        let between = |circle: Circle, steps: &mut Vec<Step>| match tree {
            Some(seconds) => steps.push(Step::Aggregate(seconds)),
            None if is_broadcast => circle.broadcast(steps, bytes, speeds),
            None => circle.allreduce(steps, bytes, speeds),
        };
        let root = if is_broadcast { event.peer as usize } else { 0 };
        if leaders.len() == 1 || leaders.len() == self.members.len() {
            return between(Circle { ranks: self.members, me: place, first: 0 }.from(root), steps);
        }
        let on_socket = Circle::beside(rank, &self.sorted, &machine.socket).expect("it is a member");
        let on_node = Circle::beside(rank, &self.socket_leaders, &machine.node);
        let (root, first) = (self.members[root], leaders.partition_point(|&leader| leader <= self.members[root]) - 1);
        if !is_broadcast {
            [Some(on_socket), on_node].iter().flatten().for_each(|circle| circle.climb(steps, true, |_| bytes));
        } else if root != leaders[first] && [root, leaders[first]].contains(&rank) {
            let (to, from) = if rank == root { (Some(leaders[first]), None) } else { (None, Some(root)) };
            steps.push(Step::Trade(Trade { to, from, bytes, combines: false }));
        }
        if let Ok(me) = leaders.binary_search(&rank) {
            between(Circle { ranks: leaders, me, first: 0 }.from(if is_broadcast { first } else { 0 }), steps);
        }
        [on_node, Some(on_socket)].iter().flatten().for_each(|circle| circle.descend(steps, |_| bytes));
    }
}

/// Some ranks, counted from the one at `first`, as the one at `me` in that count sees them.
#[derive(Clone, Copy)]
struct Circle<'a> {
    ranks: &'a [u32],
    me: usize,
    first: usize,
}

/// The largest power of two of a circle's ranks. The first `spare` of them each stand for a neighbour too.
struct Core<'a> {
    circle: Circle<'a>,
    spare: usize,
    me: usize,
}

impl<'a> Circle<'a> {
    /// Those of `sorted` that share a socket or node with `rank`, if it is among them.
    fn beside(rank: u32, sorted: &'a [u32], home: &[u32]) -> Option<Self> {
        let at = sorted.binary_search(&rank).ok()?;
        let start = sorted[..at].partition_point(|&other| home[other as usize] < home[rank as usize]);
        let end = at + sorted[at..].partition_point(|&other| home[other as usize] == home[rank as usize]);
        Some(Self { ranks: &sorted[start..end], me: at - start, first: 0 })
    }

    fn from(self, first: usize) -> Self {
        Self { me: (self.me + self.ranks.len() - first) % self.ranks.len(), first, ..self }
    }

    fn rank(&self, place: usize) -> u32 {
        self.ranks[(place + self.first) % self.ranks.len()]
    }

    fn doublings(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        (0..self.ranks.len().next_power_of_two().ilog2()).map(|power| 1 << power)
    }

    /// Up a binomial tree. `size` gives the bytes for a branch of so many ranks.
    fn branches(&self, combines: bool, size: impl Fn(usize) -> f64) -> impl DoubleEndedIterator<Item = Trade> {
        let (me, count) = (self.me, self.ranks.len());
        self.doublings().filter_map(move |far| match me & (2 * far - 1) {
            0 if me + far < count => {
                let bytes = size(far.min(count - me - far));
                Some(Trade { to: None, from: Some(self.rank(me + far)), bytes, combines })
            }
            low if low == far => {
                Some(Trade { to: Some(self.rank(me - far)), from: None, bytes: size(far.min(count - me)), combines })
            }
            _ => None,
        })
    }

    fn climb(&self, steps: &mut Vec<Step>, combines: bool, size: impl Fn(usize) -> f64) {
        steps.extend(self.branches(combines, size).map(Step::Trade));
    }

    fn descend(&self, steps: &mut Vec<Step>, size: impl Fn(usize) -> f64) {
        steps.extend(self.branches(false, size).rev().map(|up| Step::Trade(Trade { to: up.from, from: up.to, ..up })));
    }

    fn shift(&self, far: usize, bytes: f64) -> Trade {
        let (to, from) = (self.rank(self.me + far), self.rank(self.me + self.ranks.len() - far));
        Trade { to: Some(to), from: Some(from), bytes, combines: false }
    }

    fn ring(&self, steps: &mut Vec<Step>, bytes: f64) {
        if self.ranks.len() > 1 {
            steps.push(Step::Ring(self.shift(1, bytes), self.ranks.len() as u32 - 2));
        }
    }

    fn bruck(&self, steps: &mut Vec<Step>, size: impl Fn(usize) -> f64) {
        steps.extend(self.doublings().map(|far| Step::Trade(self.shift(far, size(far)))));
    }

    /// By a tree, or by a scatter and a ring if that is faster on a quiet fabric.
    fn broadcast(&self, steps: &mut Vec<Step>, bytes: f64, speeds: &Speeds) {
        let count = self.ranks.len() as f64;
        let alone = |size: f64| {
            let handshake = if speeds.needs_handshake(size) { speeds.rendezvous_latency } else { 0.0 };
            speeds.message_latency + handshake + speeds.moving(size).max(size / speeds.link_bandwidth)
        };
        let scatter: f64 = self.doublings().map(|far| alone(bytes * far as f64 / count)).sum();
        if self.doublings().count() as f64 * alone(bytes) <= scatter + (count - 1.0) * alone(bytes / count) {
            return self.descend(steps, |_| bytes);
        }
        self.descend(steps, |ranks| bytes * ranks as f64 / count);
        self.ring(steps, bytes / count);
    }

    /// By recursive doubling, or by Rabenseifner's halving and doubling.
    fn allreduce(&self, steps: &mut Vec<Step>, bytes: f64, speeds: &Speeds) {
        self.folded(steps, bytes, |core, steps| {
            if bytes < speeds.long_message {
                return steps.extend(core.doublings().map(|far| core.swap(far, bytes, true)));
            }
            core.halve(steps, bytes);
            steps.extend(core.doublings().rev().map(|far| core.swap(far, bytes / (2 * far) as f64, false)));
        });
    }

    /// Ranks beyond a power of two hand their vector to a neighbour, and get the result from it.
    fn folded(&self, steps: &mut Vec<Step>, bytes: f64, inner: impl Fn(Core, &mut Vec<Step>)) {
        let (me, spare) = (self.me, self.ranks.len() - (1 << self.ranks.len().ilog2()));
        if me >= 2 * spare {
            return inner(Core { circle: *self, spare, me: me - spare }, steps);
        }
        let other = Some(self.rank(me ^ 1));
        let (to, from) = if me % 2 == 0 { (other, None) } else { (None, other) };
        steps.push(Step::Trade(Trade { to, from, bytes, combines: true }));
        if me % 2 == 1 {
            inner(Core { circle: *self, spare, me: me / 2 }, steps);
        }
        steps.push(Step::Trade(Trade { to: from, from: to, bytes, combines: false }));
    }
}

impl Core<'_> {
    fn doublings(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        (0..self.circle.ranks.len().ilog2()).map(|power| 1 << power)
    }

    fn swap(&self, far: usize, bytes: f64, combines: bool) -> Step {
        let other = self.me ^ far;
        let rank = Some(self.circle.rank(if other < self.spare { 2 * other + 1 } else { other + self.spare }));
        Step::Trade(Trade { to: rank, from: rank, bytes, combines })
    }

    fn halve(&self, steps: &mut Vec<Step>, bytes: f64) {
        steps.extend(self.doublings().map(|far| self.swap(far, bytes / (2 * far) as f64, true)));
    }
}
