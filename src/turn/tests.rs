//! Random sequences of entering, waiting, keeping and ending, checked against the invariants at the head of the module.

use std::{cell::Cell, rc::Rc};

use super::{GateState, Party, Position, Precedence};

#[derive(Clone, Default)]
struct Player {
    id: u64,
    has_ended: Rc<Cell<bool>>,
    is_abandoned: Rc<Cell<bool>>,
}

impl Party for Player {
    fn id(&self) -> u64 {
        self.id
    }

    fn has_ended(&self) -> bool {
        self.has_ended.get()
    }

    fn is_abandoned(&self) -> bool {
        self.is_abandoned.get()
    }
}

#[derive(Default)]
struct Model {
    gate: GateState<Player>,
    players: Vec<Player>,
    /// The calls under way, by who made them.
    calls: Vec<u64>,
    keeper: Option<u64>,
    /// In order of arrival, each with whether it may pass the others.
    waiters: Vec<(u64, Position, bool)>,
    served_from_queue: usize,
}

impl Model {
    fn note_entry(&mut self, id: u64, may_pass_keeper: bool) {
        assert!(self.calls.iter().all(|other| *other == id), "two parties are inside");
        let is_nested = !self.calls.is_empty();
        assert!(is_nested || may_pass_keeper || self.keeper.is_none_or(|keeper| keeper == id), "a kept turn was taken");
        self.calls.push(id);
    }

    fn arrive(&mut self, player: &Player, precedence: Precedence) {
        let is_urgent = precedence == Precedence::Closing || self.keeper == Some(player.id);
        if self.gate.try_enter(player, precedence) {
            let may_pass = is_urgent || precedence == Precedence::Again || !self.calls.is_empty();
            assert!(may_pass || self.waiters.is_empty(), "a newcomer passed the queue");
            self.note_entry(player.id, precedence == Precedence::Closing);
        } else {
            assert!(!self.calls.contains(&player.id), "a callback was kept out of its own call");
            self.waiters.push((player.id, self.gate.enqueue(player, precedence), is_urgent));
        }
    }

    fn wake(&mut self, index: usize) {
        let (id, place, is_urgent) = self.waiters[index];
        if self.gate.claim(place) {
            assert!(is_urgent || index == 0, "a waiter passed an earlier one");
            self.waiters.remove(index);
            self.note_entry(id, is_urgent);
            self.served_from_queue += 1;
        }
    }

    fn end(&mut self, player: &Player, is_abandoned: bool) {
        player.has_ended.set(true);
        player.is_abandoned.set(is_abandoned);
        self.keeper = self.keeper.filter(|keeper| *keeper != player.id);
        if is_abandoned {
            self.calls.retain(|id| *id != player.id);
        }
    }

    fn step(&mut self, random: &mut fastrand::Rng) {
        if self.players.iter().filter(|player| !player.has_ended()).count() < 5 {
            self.players.push(Player { id: self.players.len() as u64, ..Player::default() });
        }
        let is_present = |player: &&Player| !player.has_ended() || self.calls.contains(&player.id);
        let player = random.choice(self.players.iter().filter(is_present).cloned().collect::<Vec<_>>()).unwrap();
        let waiting = self.waiters.iter().position(|(id, ..)| *id == player.id);
        let call = self.calls.iter().position(|id| *id == player.id);
        match (random.u8(..20), waiting, call) {
            (0, Some(index), _) => self.gate.withdraw(self.waiters.remove(index).1),
            (_, Some(index), _) => self.wake(index),
            (0..12, None, Some(call)) => self.gate.leave(self.calls.remove(call)),
            _ if player.has_ended() => {}
            (12..15, None, Some(_)) => {
                assert_eq!(self.gate.keep(&player), self.keeper.is_none());
                self.keeper.get_or_insert(player.id);
            }
            (15, ..) => self.end(&player, random.bool()),
            (16..18, ..) => {
                self.gate.end_turn();
                self.keeper = None;
            }
            _ => {
                let precedences = [Precedence::InOrder, Precedence::InOrder, Precedence::Again, Precedence::Closing];
                self.arrive(&player, random.choice(precedences).unwrap());
            }
        }
    }

    fn check(&mut self) {
        assert_eq!(self.gate.inside().map(Party::id), self.calls.first().copied());
        assert_eq!(self.gate.holder().map(Party::id), self.calls.first().copied().or(self.keeper));
        let may_be_served = |(.., is_urgent): &(u64, Position, bool)| *is_urgent || self.keeper.is_none();
        let is_due = self.calls.is_empty() && self.waiters.iter().any(may_be_served);
        assert_eq!(self.gate.next().is_some(), is_due, "a free handle must call its next waiter");
    }
}

#[test]
fn one_party_is_inside_and_waiters_are_served_in_order() {
    let mut served = 0;
    for seed in 0..500 {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), Model::default());
        for _ in 0..400 {
            model.step(&mut random);
            model.check();
        }
        served += model.served_from_queue;
    }
    assert!(served > 1_000, "only {served} waiters were served");
}

#[test]
fn a_party_that_has_ended_stays_inside_until_its_call_returns() {
    let (mut gate, first, second) = (GateState::default(), Player::default(), Player { id: 1, ..Player::default() });
    assert!(gate.try_enter(&first, Precedence::InOrder));
    first.has_ended.set(true);
    assert!(!gate.try_enter(&second, Precedence::Closing) && !gate.try_enter_at_once(&second));
    gate.leave(first.id);
    assert!(gate.try_enter(&second, Precedence::InOrder));
}
