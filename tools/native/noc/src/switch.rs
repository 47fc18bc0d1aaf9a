//! The optical switch, with the responses that wait at each module. tools/sst/switch.h follows the same rules.

use std::collections::VecDeque;

use crate::agenda::Agenda;
use crate::mesh::{Mesh, Packet, Place};
use crate::policy::{Order, Policy, View};
use crate::simulation::Event;
use crate::{Config, Time};

/// A policy that changes this often with nothing sent will never get on.
const MOST_IDLE_CHANGES: u32 = 10_000;

struct Module {
    /// By the gateway that is nearest to the core, each response with its number in order of arrival.
    queues: Vec<VecDeque<(u64, Packet)>>,
    waiting: usize,
    owed: u64,
    sent: u64,
    free_at: Time,
}

pub struct Switch<'a> {
    config: &'a Config,
    order: Order,
    gateways: Vec<Place>,
    /// For each core.
    nearest: Vec<usize>,
    modules: Vec<Module>,
    arrivals: u64,
    shift: usize,
    dark_until: Time,
    /// The time of the next `Event::Switch` that counts.
    alarm: Time,
    idle_changes: u32,
    pub responses: u64,
    pub response_hops: u64,
    pub changes: u64,
}

impl<'a> Switch<'a> {
    pub fn new(config: &'a Config, order: Order) -> Self {
        let gateways: Vec<_> = config.gateways.iter().map(|&tile| Place::of(tile, config)).collect();
        let nearest_to = |&tile: &usize| {
            (0..gateways.len()).min_by_key(|&gateway| gateways[gateway].hops_to(Place::of(tile, config))).unwrap_or(0)
        };
        let module =
            |_| Module { queues: vec![VecDeque::new(); gateways.len()], waiting: 0, owed: 0, sent: 0, free_at: 0 };
        Self {
            config,
            order,
            nearest: config.cores.iter().map(nearest_to).collect(),
            modules: gateways.iter().map(module).collect(),
            gateways,
            arrivals: 0,
            shift: 0,
            dark_until: 0,
            alarm: Time::MAX,
            idle_changes: 0,
            responses: 0,
            response_hops: 0,
            changes: 0,
        }
    }

    pub fn waiting(&self) -> u64 {
        self.arrivals - self.responses
    }

    pub fn expect(&mut self, request: Packet) {
        self.modules[usize::from(request.module)].owed += 1;
    }

    /// Returns false if `pump` can wait for the alarm, since the module's optical link is busy until then.
    pub fn accept(&mut self, response: Packet, now: Time) -> bool {
        let module = &mut self.modules[usize::from(response.module)];
        module.queues[self.nearest[usize::from(response.core)]].push_back((self.arrivals, response));
        module.waiting += 1;
        self.arrivals += 1;
        !(now < self.alarm && self.alarm <= module.free_at.max(self.dark_until))
    }

    /// Whether this `Event::Switch` is the one that was last asked for.
    pub fn rings(&mut self, now: Time) -> bool {
        let is_due = self.alarm == now;
        if is_due {
            self.alarm = Time::MAX;
        }
        is_due
    }

    /// Sends what can be sent now, asks the policy, and sets the alarm for when more may be possible.
    pub fn pump(
        &mut self,
        now: Time,
        policy: &mut impl Policy,
        mesh: &mut Mesh,
        agenda: &mut Agenda<Event>,
    ) -> Result<(), String> {
        let mut wake = Time::MAX;
        while now >= self.dark_until {
            let (before, mut all_free) = (self.responses, now);
            wake = Time::MAX;
            for index in 0..self.modules.len() {
                if self.modules[index].waiting > 0 {
                    wake = wake.min(self.try_send(index, now, mesh, agenda));
                }
                all_free = all_free.max(self.modules[index].free_at);
            }
            let is_stalled = self.responses == before;
            if self.waiting() > 0 && all_free > now {
                wake = wake.min(all_free);
            }
            if is_stalled && (self.waiting() == 0 || all_free > now) {
                break;
            }
            let next = policy.choose(&Seen { switch: self, mesh, now, is_stalled })?;
            if next != self.shift {
                self.change(next, all_free)?;
            } else if is_stalled || self.config.gap > 0 {
                break;
            }
        }
        if now < self.dark_until {
            wake = self.dark_until;
        }
        if wake < self.alarm {
            self.alarm = wake;
            agenda.add(wake, Event::Switch);
        }
        Ok(())
    }

    /// The light goes out once the responses under way are through.
    fn change(&mut self, shift: usize, all_free: Time) -> Result<(), String> {
        self.shift = shift;
        self.dark_until = all_free + self.config.dead;
        self.modules.iter_mut().for_each(|module| module.sent = 0);
        self.changes += 1;
        self.idle_changes += 1;
        if self.idle_changes > MOST_IDLE_CHANGES {
            return Err(format!("the policy changed the switch {MOST_IDLE_CHANGES} times without sending a response"));
        }
        Ok(())
    }

    /// Returns when the module should try again.
    #[inline]
    fn try_send(&mut self, index: usize, now: Time, mesh: &mut Mesh, agenda: &mut Agenda<Event>) -> Time {
        let module = &mut self.modules[index];
        if module.free_at > now {
            return module.free_at;
        }
        let gateway = (index + self.shift) % self.gateways.len();
        let tile = self.config.gateways[gateway];
        let arrival = |&queue: &usize| module.queues[queue].front().map_or(u64::MAX, |first| first.0);
        let queue = match self.order {
            Order::NearestOnly => gateway,
            Order::NearestFirst if !module.queues[gateway].is_empty() => gateway,
            _ => (0..module.queues.len()).min_by_key(arrival).unwrap_or(0),
        };
        let Some(&(_, response)) = module.queues[queue].front() else { return Time::MAX };
        let fits = mesh.fits_at(tile, response.flits, now).unwrap_or(Time::MAX);
        if fits > now {
            return fits;
        }
        mesh.inject(tile, response, now, agenda);
        module.queues[queue].pop_front();
        module.waiting -= 1;
        module.owed -= 1;
        module.sent += 1;
        module.free_at = now + self.config.gap;
        self.idle_changes = 0;
        self.responses += 1;
        self.response_hops += self.gateways[gateway].hops_to(response.to);
        if module.waiting > 0 { module.free_at } else { Time::MAX }
    }
}

struct Seen<'a> {
    switch: &'a Switch<'a>,
    mesh: &'a Mesh,
    now: Time,
    is_stalled: bool,
}

impl View for Seen<'_> {
    fn now(&self) -> Time {
        self.now
    }

    fn gateways(&self) -> usize {
        self.switch.gateways.len()
    }

    fn shift(&self) -> usize {
        self.switch.shift
    }

    fn is_stalled(&self) -> bool {
        self.is_stalled
    }

    fn sent(&self, module: usize) -> u64 {
        self.switch.modules[module].sent
    }

    fn owed(&self, module: usize) -> u64 {
        self.switch.modules[module].owed
    }

    fn waiting(&self, module: usize, gateway: usize) -> usize {
        self.switch.modules[module].queues[gateway].len()
    }

    fn room(&self, gateway: usize) -> u32 {
        self.mesh.room(self.switch.config.gateways[gateway], self.now)
    }
}
