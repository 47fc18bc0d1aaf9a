//! Routers with input and output buffers, credits, cut-through switching and XY routing, timed like SST's Merlin.
//!
//! A packet costs one event for each router: its bid for the crossbar. A link serves its packets in order, so all
//! else is worked out ahead as soon as it is certain, and waits in the link until then.

use std::collections::VecDeque;

use crate::agenda::Agenda;
use crate::simulation::Event;
use crate::{Buffers, Config, Time, next_tick};

const PORTS: usize = 5;
const LOCAL: usize = 4;
/// Each tile has its router's outputs, and then the link from its core or gateway into the router.
const LINKS: usize = PORTS + 1;
/// Merlin's endpoints take this long to return a credit.
const ENDPOINT_CREDIT: Time = 1000;
/// Longer lists of returned room would push a large mesh out of the processor's cache.
const MOST_UNCOLLECTED: usize = 15;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Read,
    WriteBack,
    Evict,
    Data,
    Acknowledge,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Place {
    x: u16,
    y: u16,
}

impl Place {
    pub fn of(tile: usize, config: &Config) -> Self {
        Self { x: (tile % config.columns) as u16, y: (tile / config.columns) as u16 }
    }

    pub fn hops_to(self, other: Self) -> u64 {
        u64::from(self.x.abs_diff(other.x) + self.y.abs_diff(other.y))
    }

    fn port_towards(self, to: Self) -> usize {
        const BY_SIGNS: [[u8; 3]; 3] = [[1, 1, 1], [3, LOCAL as u8, 2], [0, 0, 0]];
        BY_SIGNS[(to.x.cmp(&self.x) as i8 + 1) as usize][(to.y.cmp(&self.y) as i8 + 1) as usize].into()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Packet {
    pub to: Place,
    pub access: u32,
    pub core: u16,
    pub module: u16,
    pub flits: u16,
    pub kind: Kind,
}

/// The free space of a buffer, with the times at which more comes back.
struct Room {
    free: u32,
    since: Time,
    returns: VecDeque<(Time, u32)>,
}

impl Room {
    fn new(flits: u32) -> Self {
        Self { free: flits, since: 0, returns: VecDeque::new() }
    }

    #[inline(always)]
    fn give_back(&mut self, time: Time, flits: u32) {
        self.returns.push_back((time, flits));
    }

    /// The first time, from `wanted` on, at which `flits` fit, if that is known yet. `wanted` never goes back.
    #[inline(always)]
    fn fits_at(&mut self, flits: u32, wanted: Time) -> Option<Time> {
        if self.free < flits || self.returns.len() >= MOST_UNCOLLECTED {
            self.collect(flits, wanted);
        }
        (self.free >= flits).then_some(self.since.max(wanted))
    }

    /// Takes in all that is back by then, so that most packets find room without this.
    #[inline(never)]
    fn collect(&mut self, flits: u32, wanted: Time) {
        while let Some(&(time, returned)) = self.returns.front().filter(|first| first.0 <= wanted || self.free < flits)
        {
            (self.since, self.free) = (time, self.free + returned);
            self.returns.pop_front();
        }
    }

    #[inline(always)]
    fn take(&mut self, flits: u32, wanted: Time) -> Option<Time> {
        let time = self.fits_at(flits, wanted)?;
        self.free -= flits;
        Some(time)
    }

    fn free_at(&self, time: Time) -> u32 {
        if self.since > time {
            return 0; // `fits_at` has looked ahead, which it does only when no packet fits
        }
        let returned = self.returns.iter().take_while(|(back, _)| *back <= time).map(|(_, flits)| flits);
        self.free + returned.sum::<u32>()
    }
}

/// An output buffer, a wire, and the input buffer at its far end.
struct Link {
    /// The far end's tile.
    place: Place,
    far_ports: usize,
    ends_at_endpoint: bool,
    delay: Time,
    credit_delay: Time,

    /// When the crossbar can next write to the output buffer, and the links whose first packet waits for room in it.
    writable: Time,
    blocked: VecDeque<u32>,
    endpoint_waits: bool,
    output: Room,
    /// Packets in the output buffer for which no credit is in sight, each with the time when it could leave.
    held: VecDeque<(Time, Packet)>,
    wire_free: Time,
    input: Room,
    /// Packets on the wire or in the input buffer, each with the time when it can bid.
    sent: VecDeque<(Time, Packet)>,
    readable: Time,

    packets: u64,
    flits: u64,
}

impl Link {
    fn next_link(&self, packet: Packet) -> u32 {
        (self.far_ports + self.place.port_towards(packet.to)) as u32
    }
}

pub struct Mesh {
    links: Vec<Link>,
    flit: Time,
    /// Output buffers that have gained room, for which packets wait.
    relieved: Vec<usize>,
    /// Packets that have reached a core or a directory, each with its time of arrival.
    pub delivered: Vec<(Time, Packet)>,
}

impl Mesh {
    pub fn new(config: &Config) -> Self {
        let tiles = config.columns * config.rows;
        let mut endpoints = vec![config.core; tiles];
        for &tile in &config.gateways {
            endpoints[tile] = config.gateway;
        }
        let link = |index: usize| {
            let (tile, port) = (index / LINKS, index % LINKS);
            let step = [1, -1, config.columns as isize, -(config.columns as isize), 0, 0][port];
            let far = tile.saturating_add_signed(step); // XY routing never uses the ports that lead off the mesh
            let (router, endpoint, one_port) = (config.router, endpoints[tile], config.link + config.port);
            let (Buffers { output, .. }, Buffers { input, .. }, delay, credit_delay) = match port {
                LOCAL => (router, endpoint, one_port, one_port + ENDPOINT_CREDIT),
                PORTS => (endpoint, router, one_port, one_port),
                _ => (router, router, one_port + config.port, one_port + config.port),
            };
            Link {
                place: Place::of(far, config),
                far_ports: far * LINKS,
                ends_at_endpoint: port == LOCAL,
                delay,
                credit_delay,
                writable: 0,
                blocked: VecDeque::new(),
                endpoint_waits: false,
                output: Room::new(output),
                held: VecDeque::new(),
                wire_free: 0,
                input: Room::new(input),
                sent: VecDeque::new(),
                readable: 0,
                packets: 0,
                flits: 0,
            }
        };
        Self { links: (0..tiles * LINKS).map(link).collect(), flit: config.flit, relieved: vec![], delivered: vec![] }
    }

    /// When a tile's core or gateway can send `flits`. If that is not known yet, an `Event::Room` will follow.
    pub fn fits_at(&mut self, tile: usize, flits: u16, wanted: Time) -> Option<Time> {
        let link = &mut self.links[tile * LINKS + PORTS];
        let time = link.output.fits_at(flits.into(), wanted);
        link.endpoint_waits |= time.is_none();
        time
    }

    pub fn room(&self, tile: usize, now: Time) -> u32 {
        self.links[tile * LINKS + PORTS].output.free_at(now)
    }

    /// Sends at `time`, or as soon after it as there is room. False if `fits_at` does not know that yet.
    #[inline]
    pub fn inject(&mut self, tile: usize, packet: Packet, time: Time, agenda: &mut Agenda<Event>) -> bool {
        let Some(fits) = self.fits_at(tile, packet.flits, time) else { return false };
        self.links[tile * LINKS + PORTS].output.free -= u32::from(packet.flits);
        self.queue(tile * LINKS + PORTS, packet, fits, agenda);
        true
    }

    /// The first packet in one link's input buffer asks for the next link. Bids are served in order.
    #[inline(always)]
    pub fn bid(&mut self, from: u32, to: u32, now: Time, agenda: &mut Agenda<Event>) {
        if !self.links[to as usize].blocked.is_empty() || !self.cross(from as usize, to as usize, now, agenda) {
            self.links[to as usize].blocked.push_back(from);
        }
        while let Some(output) = self.relieved.pop() {
            self.unblock(output, now, agenda);
        }
    }

    #[inline(never)]
    fn unblock(&mut self, output: usize, now: Time, agenda: &mut Agenda<Event>) {
        while let Some(&first) = self.links[output].blocked.front() {
            if !self.cross(first as usize, output, now, agenda) {
                return;
            }
            self.links[output].blocked.pop_front();
        }
    }

    /// Books the crossbar from one link's input buffer to another's output buffer, unless that has no room in sight.
    #[inline(always)]
    fn cross(&mut self, from: usize, to: usize, now: Time, agenda: &mut Agenda<Event>) -> bool {
        let packet = self.links[from].sent[0].1;
        let (flits, output) = (u32::from(packet.flits), &mut self.links[to]);
        let Some(fits) = output.output.take(flits, now) else { return false };
        let start = fits.max(output.writable);
        let end = start + Time::from(flits) * self.flit;
        output.writable = end;
        self.queue(to, packet, start, agenda);

        let input = &mut self.links[from];
        input.sent.pop_front();
        input.readable = end;
        input.input.give_back(start + input.credit_delay, flits);
        if let Some(&(ready, next)) = input.sent.front() {
            agenda.add(ready.max(end), Event::Bid(from as u32, input.next_link(next)));
        }
        if !input.held.is_empty() {
            self.release(from, now, agenda);
        }
        true
    }

    #[inline(always)]
    fn queue(&mut self, index: usize, packet: Packet, time: Time, agenda: &mut Agenda<Event>) {
        if !self.links[index].held.is_empty() || !self.transmit(index, packet, time, agenda) {
            self.links[index].held.push_back((time, packet));
        }
    }

    #[inline(never)]
    fn release(&mut self, index: usize, now: Time, agenda: &mut Agenda<Event>) {
        while let Some(&(time, packet)) = self.links[index].held.front() {
            if !self.transmit(index, packet, time, agenda) {
                break;
            }
            self.links[index].held.pop_front();
        }
        if !self.links[index].blocked.is_empty() {
            self.relieved.push(index);
        }
        if std::mem::take(&mut self.links[index].endpoint_waits) {
            agenda.add(now, Event::Room((index / LINKS) as u32));
        }
    }

    /// Books the wire, unless no credit is in sight.
    #[inline(always)]
    fn transmit(&mut self, index: usize, packet: Packet, time: Time, agenda: &mut Agenda<Event>) -> bool {
        let (link, flits) = (&mut self.links[index], u32::from(packet.flits));
        let Some(ready) = link.input.take(flits, time) else { return false };
        // An idle port takes one flit's time to start.
        let start = if ready < link.wire_free { link.wire_free } else { ready + self.flit };
        link.wire_free = start + Time::from(flits) * self.flit;
        link.output.give_back(start, flits);
        link.packets += 1;
        link.flits += u64::from(flits);
        let arrival = start + link.delay;
        if link.ends_at_endpoint {
            link.input.give_back(arrival + link.credit_delay, flits);
            self.delivered.push((arrival, packet));
        } else {
            let ready = next_tick(arrival, self.flit);
            if link.sent.is_empty() {
                agenda.add(ready.max(link.readable), Event::Bid(index as u32, link.next_link(packet)));
            }
            link.sent.push_back((ready, packet));
        }
        true
    }

    /// The packets and the flits that each router's ports have sent.
    pub fn loads(&self) -> (Vec<u64>, Vec<u64>) {
        self.links.chunks(LINKS).flat_map(|tile| &tile[..PORTS]).map(|link| (link.packets, link.flits)).unzip()
    }
}
