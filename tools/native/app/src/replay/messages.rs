//! The eager and rendezvous protocols.

use std::io::Result;

use super::{Owner, Replay, invalid};
use crate::account::Cause;
use crate::matching::Envelope;
use crate::trace::{Event, flag, op};

/// A send or receive that has not met its other half.
pub struct Posted {
    owner: Option<Owner>,
    cause: Cause,
    bytes: f64,
    /// Of copies from and to a device.
    copying: f64,
    /// When the receiver knows of a send: an eager one has then arrived whole.
    announced: f64,
    is_eager: bool,
}

impl Replay<'_> {
    pub(super) fn start_message(&mut self, request: u32, event: &Event, mut cause: Cause) -> Result<()> {
        let (rank, peer, owner) = (cause.rank, event.peer as u32, Owner::Request(request));
        if peer as usize >= self.ranks.len() {
            return Err(invalid(rank, "names a rank that the trace lacks"));
        }
        let (from, to) = if event.op == op::SEND { (rank, peer) } else { (peer, rank) };
        let envelope = Envelope { from, to, communicator: event.communicator, tag: event.tag as u32 as u64 };
        match event.op {
            op::SEND => {
                let bytes = event.bytes as f64;
                cause.is_unseen = self.speeds.is_unseen(bytes);
                self.send(envelope, owner, cause, bytes, event.flags, 2.0 * self.speeds.copy(bytes));
                self.answer_probe(to);
            }
            op::RECEIVE => self.receive(envelope, owner, cause),
            _ if event.request != 0 => return Err(invalid(rank, "probes with a request")),
            _ => {
                self.ranks[rank as usize].probed = Some(envelope);
                self.answer_probe(rank);
            }
        }
        Ok(())
    }

    fn answer_probe(&mut self, rank: u32) {
        let state = &mut self.ranks[rank as usize];
        let Some(send) = state.probed.and_then(|envelope| self.mailboxes.first_send(envelope)) else { return };
        let (request, announced, cause) = (state.awaited.expect("a probe blocks"), send.announced, send.cause.clone());
        state.probed = None;
        self.complete(Owner::Request(request), announced, cause);
    }

    pub(super) fn send(&mut self, envelope: Envelope, owner: Owner, cause: Cause, bytes: f64, flags: u8, copying: f64) {
        let Envelope { from, to, .. } = envelope;
        let is_eager = flags & flag::SYNCHRONOUS == 0 && !self.speeds.needs_handshake(bytes);
        let announced = match is_eager {
            true => self.network.carry(from, to, bytes, self.now, false) + copying,
            false => self.now + self.network.latency(from, to),
        };
        let is_buffered = is_eager || flags & flag::BUFFERED != 0;
        if is_buffered {
            self.complete(owner, self.now + copying / 2.0, cause.clone());
        }
        let owner = (!is_buffered).then_some(owner);
        self.post(envelope, true, Posted { owner, cause, bytes, copying, announced, is_eager });
    }

    pub(super) fn receive(&mut self, envelope: Envelope, owner: Owner, cause: Cause) {
        let posted = Posted { owner: Some(owner), cause, bytes: 0.0, copying: 0.0, announced: 0.0, is_eager: false };
        self.post(envelope, false, posted);
    }

    fn post(&mut self, envelope: Envelope, is_send: bool, posted: Posted) {
        let Some((mut send, receive)) = self.mailboxes.post(envelope, is_send, posted) else { return };
        let mut arrival = send.announced;
        if !send.is_eager {
            arrival = self.network.carry(envelope.from, envelope.to, send.bytes, self.now, true) + send.copying;
            send.cause.join(&receive.cause);
        }
        if let Some(sender) = send.owner {
            self.complete(sender, arrival, send.cause.clone());
        }
        self.complete(receive.owner.expect("a receive has one"), arrival, send.cause);
    }
}
