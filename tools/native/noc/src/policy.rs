//! When the switch changes. tools/sst/switch.h has the same policies for SST.

use crate::Time;

/// Which of its waiting responses a module sends next.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Order {
    Oldest,
    /// The oldest of those whose core has the connected gateway as its nearest. If there is none, the oldest.
    NearestFirst,
    /// The same, but the others wait for their own gateway.
    NearestOnly,
}

/// What a policy may look at. Module m feeds gateway (m + shift) % gateways.
pub trait View {
    fn now(&self) -> Time;
    fn gateways(&self) -> usize;
    fn shift(&self) -> usize;
    /// Responses wait, and none could be sent.
    fn is_stalled(&self) -> bool;
    /// The responses that a module has sent in this turn.
    fn sent(&self, module: usize) -> u64;
    /// The responses at a module whose cores have this gateway as their nearest.
    fn waiting(&self, module: usize, gateway: usize) -> usize;
    /// All the responses that a module owes: those that wait, and those that its memory has yet to give.
    fn owed(&self, module: usize) -> u64;
    /// The free flits in a gateway's buffer.
    fn room(&self, gateway: usize) -> u32;
}

pub trait Policy {
    fn order(&self) -> Order {
        Order::Oldest
    }

    /// The shift to have next. It is asked after responses are sent, and when the switch is stalled.
    fn choose(&mut self, view: &impl View) -> Result<usize, String>;
}

pub enum BuiltIn {
    Fixed,
    RoundRobin { per_turn: u64 },
    Nearest { per_turn: u64 },
    Adaptive { dead: Time, flit: Time, response_flits: u64 },
}

impl Policy for BuiltIn {
    fn order(&self) -> Order {
        match self {
            Self::Nearest { .. } => Order::NearestOnly,
            Self::Adaptive { .. } => Order::NearestFirst,
            _ => Order::Oldest,
        }
    }

    #[inline]
    fn choose(&mut self, view: &impl View) -> Result<usize, String> {
        let (shift, count) = (view.shift(), view.gateways());
        let mut others = (1..count).map(|step| (shift + step) % count);
        let is_wanted = |shift: &usize| (0..count).any(|module| view.waiting(module, (module + shift) % count) > 0);
        let is_over = |per_turn| (0..count).any(|module| view.sent(module) >= per_turn);
        let other = match *self {
            Self::RoundRobin { per_turn } if is_over(per_turn) => others.next(),
            // Waiting for a full turn could stall for ever.
            Self::Nearest { per_turn } if is_over(per_turn) || !is_wanted(&shift) => others.find(is_wanted),
            Self::Adaptive { dead, flit, response_flits } => adapt(view, dead, flit, response_flits),
            _ => None,
        };
        Ok(other.unwrap_or(shift))
    }
}

/// Changes to the shift that gains most, if the gain outweighs the dead time of all the modules at work.
///
/// When stalled, it gains the responses that another gateway can take. Otherwise it gains those by which that gateway's
/// queue, with all that is owed added to it, is shorter than this one's: the light would soon be idle anyway.
/// There, what is owed counts twice, to allow for requests that are still on their way.
fn adapt(view: &impl View, dead: Time, flit: Time, response_flits: u64) -> Option<usize> {
    let (shift, count) = (view.shift(), view.gateways());
    let at_work = || (0..count).filter(|&module| view.owed(module) + view.sent(module) > 0);
    let room = |module: usize, shift: usize| i64::from(view.room((module + shift) % count)) / response_flits as i64;
    let gain = |other: &usize| -> i64 {
        let of_module = |module| match view.is_stalled() {
            true => room(module, *other).min((0..count).map(|gateway| view.waiting(module, gateway) as i64).sum()),
            false => room(module, *other) - room(module, shift) - 2 * view.owed(module) as i64,
        };
        at_work().map(of_module).sum()
    };
    let best = (1..count).rev().map(|step| (shift + step) % count).max_by_key(gain)?;
    (gain(&best) * (response_flits * flit) as i64 > (at_work().count() as u64 * dead) as i64).then_some(best)
}
