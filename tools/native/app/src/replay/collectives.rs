//! A rank's part in a collective goes on by itself, so that a non-blocking one overlaps the computation.

use std::io::Result;

use rustc_hash::FxHashMap;

use super::{Actor, Offloads, Owner, Replay, invalid};
use crate::Slab;
use crate::account::Cause;
use crate::matching::Envelope;
use crate::network::Machine;
use crate::schedule::{Group, Step, Trade};
use crate::trace::{Event, Trace, flag, op};

struct Part {
    rank: u32,
    place: usize,
    request: u32,
    communicator: u32,
    tag: u64,
    /// The next one is last.
    steps: Vec<Step>,
    cause: Cause,
    open: u32,
    ready: f64,
    combining: f64,
}

#[derive(Clone, Default)]
struct Communicator {
    /// How many collectives each member has started.
    started: Vec<u32>,
    switches_free: f64,
}

pub struct Collectives<'a> {
    groups: Vec<Group<'a>>,
    offloads: &'a Offloads,
    communicators: Vec<Communicator>,
    parts: Slab<Part>,
    at_switches: FxHashMap<(u32, u64), Vec<u32>>,
}

impl<'a> Collectives<'a> {
    pub fn new(trace: &'a Trace, machine: &Machine, offloads: &'a Offloads) -> Self {
        Self {
            groups: trace.groups.iter().map(|members| Group::new(members, machine)).collect(),
            offloads,
            communicators: vec![Communicator::default(); trace.communicators.len()],
            parts: Slab::new(),
            at_switches: FxHashMap::default(),
        }
    }
}

impl Replay<'_> {
    pub(super) fn start_collective(&mut self, request: u32, event: &Event, mut cause: Cause) -> Result<()> {
        let (rank, speeds, all) = (cause.rank, self.speeds, &mut self.collectives);
        let number = self.trace.communicators[event.communicator as usize];
        let (group, listed) = (&all.groups[number as usize], std::mem::take(&mut self.ranks[rank as usize].parts));
        let is_member = |event: &Event| (event.peer as usize) < group.members.len();
        let place = group.place_of(rank).filter(|_| is_member(event) && listed.iter().all(is_member));
        let place = place.ok_or_else(|| invalid(rank, "names a rank outside its communicator"))?;
        let started = &mut all.communicators[event.communicator as usize].started;
        started.resize(group.members.len(), 0);
        started[place] += 1;
        let tag = (event.op as u64) << 32 | started[place] as u64;

        let offload =
            all.offloads.get(&(number, event.op, event.bytes)).filter(|_| event.flags & flag::HOSTS_ONLY == 0);
        let bytes = event.bytes as f64;
        let in_network = offload.map(|offload| offload.seconds + speeds.pin(bytes));
        let mut steps = group.steps(place, event, in_network, (self.machine, speeds));
        steps.extend(listed.iter().map(|part| {
            let peer = Some(group.members[part.peer as usize]);
            let (to, from) = if part.flags & flag::INCOMING == 0 { (peer, None) } else { (None, peer) };
            Step::AlsoTrade(Trade { to, from, bytes: part.bytes as f64, combines: false })
        }));
        cause.is_unseen = match offload {
            Some(offload) => offload.is_unseen,
            None if event.op == op::EXCHANGE => listed.iter().any(|part| speeds.is_unseen(part.bytes as f64)),
            None => speeds.is_unseen(bytes),
        };
        // A device's buffer is copied once before and once after, and not for each message.
        let blocks = if event.op == op::ALLTOALL { group.members.len() as f64 } else { 1.0 };
        let copy = speeds.staging.map(|_| Step::Pause(speeds.copy(bytes * blocks)));
        steps.extend(copy);
        steps.reverse();
        steps.extend(copy);
        let (communicator, ready) = (event.communicator, self.now);
        let part = Part { rank, place, request, communicator, tag, steps, cause, open: 0, ready, combining: 0.0 };
        let number = all.parts.insert(part);
        self.advance(number);
        Ok(())
    }

    /// Starts the next step.
    pub(super) fn advance(&mut self, number: u32) {
        let part = self.collectives.parts.at(number);
        if part.steps.is_empty() {
            return self.end(number, self.now);
        }
        // The step stays open until all of its messages are posted.
        (part.open, part.ready, part.combining) = (1, self.now, 0.0);
        loop {
            let part = self.collectives.parts.at(number);
            let Some(step) = part.steps.pop() else { break };
            match step {
                Step::AlsoTrade(trade) => {
                    let goes_on = matches!(part.steps.last(), Some(Step::AlsoTrade(_)));
                    self.trade(number, trade);
                    if goes_on {
                        continue;
                    }
                }
                Step::Trade(trade) => self.trade(number, trade),
                Step::Ring(trade, more) => {
                    part.steps.extend(more.checked_sub(1).map(|more| Step::Ring(trade, more)));
                    self.trade(number, trade);
                }
                Step::Pairwise(bytes, far) => self.trade_at_distance(number, bytes, far),
                Step::Aggregate(seconds) => self.aggregate(number, seconds),
                Step::Pause(seconds) => part.ready += seconds,
            }
            break;
        }
        self.step_ends(number, self.now, &Cause::default());
    }

    fn trade(&mut self, number: u32, trade: Trade) {
        let (part, owner) = (self.collectives.parts.at(number), Owner::Collective(number));
        let (Part { rank, communicator, tag, .. }, cause) = (&*part, part.cause.clone());
        let own = Envelope { from: *rank, to: *rank, communicator: *communicator, tag: *tag };
        part.open += trade.to.is_some() as u32 + trade.from.is_some() as u32;
        if let Some(from) = trade.from {
            part.combining = if trade.combines { trade.bytes / self.speeds.reduce_bandwidth } else { 0.0 };
            self.receive(Envelope { from, ..own }, owner, cause.clone());
        }
        if let Some(to) = trade.to {
            self.send(Envelope { to, ..own }, owner, cause, trade.bytes, 0, 0.0);
        }
    }

    fn trade_at_distance(&mut self, number: u32, bytes: f64, far: u32) {
        let part = self.collectives.parts.at(number);
        let members = &self.trace.groups[self.trace.communicators[part.communicator as usize] as usize];
        if far as usize + 1 < members.len() {
            part.steps.push(Step::Pairwise(bytes, far + 1));
        }
        let ahead = [far as usize, members.len() - far as usize];
        let [to, from] = ahead.map(|ahead| Some(members[(part.place + ahead) % members.len()]));
        self.trade(number, Trade { to, from, bytes, combines: false });
    }

    /// The switches begin when the last leader has come, and serve a communicator's collectives in turn.
    fn aggregate(&mut self, number: u32, seconds: f64) {
        let all = &mut self.collectives;
        let part = all.parts.at(number);
        part.open += 1;
        let (key, communicator, mut cause) = ((part.communicator, part.tag), part.communicator, part.cause.clone());
        let present = all.at_switches.entry(key).or_default();
        present.push(number);
        if present.len() < all.groups[self.trace.communicators[communicator as usize] as usize].node_leaders.len() {
            return;
        }
        let leaders = all.at_switches.remove(&key).unwrap_or_default();
        leaders.iter().for_each(|&leader| cause.join(&all.parts.at(leader).cause));
        let free = &mut all.communicators[communicator as usize].switches_free;
        *free = free.max(self.now) + seconds;
        let end = *free;
        leaders.into_iter().for_each(|leader| self.step_ends(leader, end, &cause));
    }

    /// One of the step's messages has gone or come.
    pub(super) fn step_ends(&mut self, number: u32, time: f64, cause: &Cause) {
        let part = self.collectives.parts.at(number);
        part.cause.join(cause);
        (part.open, part.ready) = (part.open - 1, part.ready.max(time));
        let ready = part.ready + part.combining;
        match part.open {
            0 if part.steps.is_empty() => self.end(number, ready),
            0 => self.wake(Actor::Collective(number), ready),
            _ => {}
        }
    }

    fn end(&mut self, number: u32, time: f64) {
        let Part { request, cause, .. } = self.collectives.parts.remove(number);
        self.complete(Owner::Request(request), time, cause);
    }
}
