//! The ranks, each going through its events. Whatever enters the network does so in the order of time.

mod collectives;
mod messages;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{Error, ErrorKind, Result};

use rustc_hash::FxHashMap;

use crate::Slab;
use crate::account::{Cause, Hop, State, Timeline, Trail};
use crate::matching::{Envelope, Mailboxes};
use crate::network::{Machine, Network, Speeds};
use crate::trace::{Cursor, Event, Trace, op};
use collectives::Collectives;
use messages::Posted;

const MOST_REQUESTS: u32 = 1 << 24;
const WAKES_BETWEEN_CHECKS: u32 = 1 << 20;

pub struct Offload {
    pub seconds: f64,
    pub is_unseen: bool,
}

/// The collectives that run in the network, by group, op and bytes.
pub type Offloads = FxHashMap<(u32, u8, u64), Offload>;

/// A rank that can never go on.
pub struct Stuck {
    pub rank: u32,
    /// How many calls it had made, with the one that it is in.
    pub calls: u64,
    pub call: u16,
    /// The op, call, peer, tag and bytes of the event that it waits for.
    pub awaited: (u8, u16, i32, i32, u64),
}

pub struct Outcome {
    pub seconds: f64,
    /// Computing, transfer and waiting, summed over the ranks. A rank that has ended waits for the last.
    pub totals: [f64; 3],
    pub timeline: Option<Timeline>,
    pub last_rank: u32,
    pub critical_path: Vec<Hop>,
    pub stuck: Vec<Stuck>,
    pub has_unreceived: bool,
}

/// What is told when a message has gone or come.
#[derive(Clone, Copy)]
enum Owner {
    Request(u32),
    Collective(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Actor {
    Rank(u32),
    Collective(u32),
}

struct Request {
    rank: u32,
    event: Event,
    done: Option<(f64, Cause)>,
}

struct Rank {
    cursor: Cursor,
    clock: f64,
    calls: u64,
    call: u16,
    trail: Trail,
    /// An event whose time has not yet come for the others.
    due: Option<Event>,
    is_on_agenda: bool,
    awaited: Option<u32>,
    probed: Option<Envelope>,
    requests: Vec<Option<u32>>,
    parts: Vec<Event>,
}

struct Replay<'a> {
    file: File,
    trace: &'a Trace,
    machine: &'a Machine,
    speeds: &'a Speeds,
    network: Network<'a>,
    now: f64,
    /// By the bits of a time, which sort as it does, and then first in, first out.
    agenda: BinaryHeap<Reverse<(u64, u64, Actor)>>,
    wakes: u64,
    ready: Vec<u32>,
    ranks: Vec<Rank>,
    requests: Slab<Request>,
    mailboxes: Mailboxes<Posted>,
    collectives: Collectives<'a>,
    totals: [f64; 3],
    timeline: Option<Timeline>,
}

/// `go_on` is asked now and then, so that a long replay can be interrupted.
pub fn replay(
    trace: &Trace,
    (machine, speeds, offloads): (&Machine, &Speeds, &Offloads),
    with_timeline: bool,
    go_on: impl Fn() -> bool,
) -> Result<Outcome> {
    let ranks = Cursor::of_each_rank(trace).map(|cursor| Rank {
        cursor,
        clock: 0.0,
        calls: 0,
        call: 0,
        trail: Trail::default(),
        due: None,
        is_on_agenda: false,
        awaited: None,
        probed: None,
        requests: Vec::new(),
        parts: Vec::new(),
    });
    let mut replay = Replay {
        file: File::open(&trace.path)?,
        trace,
        machine,
        speeds,
        network: Network::new(machine, speeds),
        now: 0.0,
        agenda: BinaryHeap::new(),
        wakes: 0,
        ready: (0..trace.counts.len() as u32).rev().collect(),
        ranks: ranks.collect(),
        requests: Slab::new(),
        mailboxes: Mailboxes::new(trace.counts.len()),
        collectives: Collectives::new(trace, machine, offloads),
        totals: [0.0; 3],
        timeline: with_timeline.then(|| Timeline::new(trace.counts.len())),
    };
    while replay.go(WAKES_BETWEEN_CHECKS)? {
        if !go_on() {
            return Err(ErrorKind::Interrupted.into());
        }
    }
    Ok(replay.outcome())
}

fn invalid(rank: u32, what: &str) -> Error {
    Error::new(ErrorKind::InvalidData, format!("rank {rank} {what}"))
}

impl Replay<'_> {
    /// Tells whether anything is left to do.
    fn go(&mut self, wakes: u32) -> Result<bool> {
        for _ in 0..wakes {
            while let Some(rank) = self.ready.pop() {
                // It may have gone on by itself since.
                if !self.ranks[rank as usize].is_on_agenda {
                    self.run(rank)?;
                }
            }
            let Some(Reverse((time, _, actor))) = self.agenda.pop() else { return Ok(false) };
            self.now = f64::from_bits(time);
            match actor {
                Actor::Rank(rank) => self.run(rank)?,
                Actor::Collective(number) => self.advance(number),
            }
        }
        Ok(true)
    }

    fn wake(&mut self, actor: Actor, time: f64) {
        self.wakes += 1;
        self.agenda.push(Reverse((time.to_bits(), self.wakes, actor)));
    }

    /// Until the rank waits, ends, or is ahead of the others with something that they would notice.
    fn run(&mut self, rank: u32) -> Result<()> {
        loop {
            let state = &mut self.ranks[rank as usize];
            if let Some(request) = state.awaited {
                if self.requests.at(request).done.is_none() {
                    return Ok(());
                }
                self.finish_waiting(rank, request);
            } else if let Some(event) = state.due {
                let clock = state.clock;
                state.is_on_agenda = clock > self.now;
                if state.is_on_agenda {
                    self.wake(Actor::Rank(rank), clock);
                    return Ok(());
                }
                state.due = None;
                self.start(rank, event)?;
            } else if let Some(event) = state.cursor.next(&self.file)? {
                self.take(rank, event)?;
            } else {
                return Ok(());
            }
        }
    }

    fn take(&mut self, rank: u32, event: Event) -> Result<()> {
        let kept = if event.op == op::FOREIGN { event.spent as f64 } else { 0.0 };
        let computing = event.gap as f64 * self.speeds.compute_factor + kept;
        if !(0.0..f64::INFINITY).contains(&computing) {
            return Err(invalid(rank, "has a time that is negative or no number"));
        }
        self.spend(rank, State::Computing, self.ranks[rank as usize].clock + computing);
        let state = &mut self.ranks[rank as usize];
        (state.calls, state.call) = (state.calls + event.calls as u64, event.call);
        match event.op {
            op::LOCAL | op::FOREIGN | op::END => {}
            op::PART => state.parts.push(event),
            op::WAIT => {
                let request = state.requests.get_mut(event.request as usize).and_then(Option::take);
                state.awaited = Some(request.ok_or_else(|| invalid(rank, "waits for a request that it never made"))?);
            }
            _ => state.due = Some(event),
        }
        Ok(())
    }

    fn start(&mut self, rank: u32, event: Event) -> Result<()> {
        if event.request >= MOST_REQUESTS || event.communicator as usize >= self.trace.communicators.len() {
            return Err(invalid(rank, "names a request or communicator that cannot be"));
        }
        let (state, slot) = (&mut self.ranks[rank as usize], event.request as usize);
        let request = self.requests.insert(Request { rank, event, done: None });
        if slot == 0 {
            state.awaited = Some(request);
        } else {
            state.requests.resize(state.requests.len().max(slot + 1), None);
            state.requests[slot] = Some(request);
        }
        let cause = Cause { rank, began: self.now, is_unseen: false, trail: state.trail.clone() };
        match event.op {
            op::SEND | op::RECEIVE | op::PROBE => self.start_message(request, &event, cause),
            op::BARRIER..=op::EXCHANGE => self.start_collective(request, &event, cause),
            _ => Err(invalid(rank, "has an event of an unknown kind")),
        }
    }

    fn complete(&mut self, owner: Owner, time: f64, cause: Cause) {
        match owner {
            Owner::Collective(number) => self.step_ends(number, time, &cause),
            Owner::Request(number) => {
                let request = self.requests.at(number);
                request.done = Some((time, cause));
                if self.ranks[request.rank as usize].awaited == Some(number) {
                    self.ready.push(request.rank);
                }
            }
        }
    }

    fn finish_waiting(&mut self, rank: u32, request: u32) {
        let Request { event, done, .. } = self.requests.remove(request);
        let (ended, Cause { rank: from, began, is_unseen, trail }) = done.expect("it is done");
        let state = &mut self.ranks[rank as usize];
        state.awaited = None;
        if ended > state.clock {
            state.trail = trail.then(Hop { from, to: rank, began, ended, call: event.call, is_unseen });
            self.spend(rank, State::Waiting, began);
            self.spend(rank, State::Transfer, ended);
        }
    }

    fn spend(&mut self, rank: u32, state: State, until: f64) {
        let clock = &mut self.ranks[rank as usize].clock;
        if until > *clock {
            self.totals[state as usize] += until - *clock;
            if let Some(timeline) = &mut self.timeline {
                timeline.add(rank, state, *clock, until);
            }
            *clock = until;
        }
    }

    fn outcome(mut self) -> Outcome {
        let all = 0..self.ranks.len() as u32;
        let clock = |rank: &u32| self.ranks[*rank as usize].clock;
        let last_rank = all.clone().max_by(|a, b| clock(a).total_cmp(&clock(b))).unwrap_or(0);
        let (seconds, mut stuck) = (clock(&last_rank), Vec::new());
        for rank in all {
            self.spend(rank, State::Waiting, seconds);
            if let Rank { awaited: Some(request), calls, call, .. } = self.ranks[rank as usize] {
                let event = self.requests.at(request).event;
                let awaited = (event.op, event.call, event.peer, event.tag, event.bytes);
                stuck.push(Stuck { rank, calls, call, awaited });
            }
        }
        let (critical_path, has_unreceived) = (self.ranks[last_rank as usize].trail.hops(), self.mailboxes.has_sends());
        let Self { totals, timeline, .. } = self;
        Outcome { seconds, totals, timeline, last_rank, critical_path, stuck, has_unreceived }
    }
}
