//! Finding a deadlock among the holders of pools and locks while other tasks, timers and sockets keep the script busy.
//!
//! A task is *stuck* if it waits, with no deadline, only for what stuck tasks have: their end, a lock, or a pool's objects.

use foldhash::{HashMap, HashSet};

use super::{DEADLOCK, FullPool, Runtime, Task, Wait, lock::Lock, now, task::State, timer::Alarm};
use crate::pool::{MILLISECOND, Nanos};
use crate::zend::Shared;

const INTERVAL: Nanos = 400 * MILLISECOND;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Task(u64),
    Pool(u64),
}

#[derive(Default)]
struct Needs {
    nodes: Vec<Node>,
    /// It needs all of them to go on. Otherwise any one may free it.
    are_all_needed: bool,
}

impl Runtime {
    /// Some task is about to wait for a pool or a lock.
    #[inline]
    pub fn watch_for_deadlock(&self) {
        if !self.is_inspection_due.replace(true) {
            self.timers.set(now() + INTERVAL, Alarm::Inspect { is_follow_up: false });
        }
    }

    /// Whether that task is parked until this one ends, or until one that is waiting for this one does.
    pub fn is_waiting_for(&self, waiter: u64, task: &Shared<Task>) -> bool {
        let (mut due, mut seen) = (vec![task.clone()], HashSet::default());
        while let Some(task) = due.pop() {
            let waiters: Vec<_> = task.joins.borrow().iter().filter_map(|join| join.waiter.get()).collect();

            let is_joining = |other: &Shared<Task>| {
                other.state.get() == State::Parked && matches!(other.wait.get(), Wait::Task(_) | Wait::Tasks(_))
            };
            due.extend(waiters.into_iter().filter(|other| is_joining(other) && seen.insert(other.id)));
        }
        seen.contains(&waiter)
    }

    /// Runs inside the scheduler. Once one deadlock is broken, the next waiter may make another at once.
    #[cold]
    pub(super) fn inspect(&self, is_follow_up: bool) {
        let least_age = if is_follow_up { 0 } else { INTERVAL / 2 };
        let has_locks = Lock::is_any_contended();
        let Some(pools) = self.pools.get().and_then(|pools| (pools.full)(least_age)).or(has_locks.then(Vec::new))
        else {
            return self.is_inspection_due.set(false);
        };
        let victim = (has_locks || !pools.is_empty()).then(|| self.find_victim(&pools)).flatten();
        if let Some(victim) = &victim {
            let what = if matches!(victim.wait.get(), Wait::Pool(_)) { "a pool" } else { "locks" };
            let message = format!("Deadlock: the holders of {what} wait for each other.\n{}", self.describe_briefly());
            self.interrupt(victim, &DEADLOCK, message);
        }
        let pause = if victim.is_some() { 5 * MILLISECOND } else { INTERVAL };
        self.timers.set(now() + pause, Alarm::Inspect { is_follow_up: victim.is_some() });
    }

    /// The newest task in a circle of waits that waits for a pool or a lock. Others that queue there may be innocent.
    fn find_victim(&self, pools: &[FullPool]) -> Option<Shared<Task>> {
        let tasks = self.all_tasks();
        let mut stuck = needs_of(&tasks, pools);
        keep_stuck(&mut stuck);
        let at_locks =
            tasks.iter().filter(|task| matches!(task.wait.get(), Wait::Lock(_))).map(|task| Node::Task(task.id));
        let mut node =
            pools.iter().map(|pool| Node::Pool(pool.id)).chain(at_locks).find(|node| stuck.contains_key(node))?;
        let (mut path, mut seen) = (Vec::new(), HashSet::default());
        while seen.insert(node) {
            path.push(node);
            node = *stuck[&node].nodes.iter().rev().find(|next| stuck.contains_key(next))?;
        }
        let circle: HashSet<_> = path.into_iter().skip_while(|step| *step != node).collect();
        let is_culprit = |task: &Task| {
            circle.contains(&Node::Task(task.id)) && matches!(task.wait.get(), Wait::Pool(_) | Wait::Lock(_))
        };
        tasks.into_iter().rev().find(|task| is_culprit(task))
    }
}

/// Of every pool and every task that might be stuck.
fn needs_of(tasks: &[Shared<Task>], pools: &[FullPool]) -> HashMap<Node, Needs> {
    let is_patient = |task: &Task| {
        task.state.get() == State::Parked && !task.raised.is_some() && task.inherited_deadline().is_none()
    };
    let mut all = HashMap::<Node, Needs>::default();
    for pool in pools {
        let holders = pool.holders.iter().copied().map(Node::Task).collect();
        all.insert(Node::Pool(pool.id), Needs { nodes: holders, are_all_needed: false });
        for waiter in pool.waiters.iter().filter(|waiter| is_patient(waiter)) {
            all.insert(Node::Task(waiter.id), Needs { nodes: vec![Node::Pool(pool.id)], are_all_needed: false });
        }
    }
    for task in tasks {
        if let Some((_, holder)) = Lock::awaited_by(task).filter(|_| is_patient(task)) {
            // A holder that has ended will never let go, so the waiter is a circle by itself.
            let needed = if holder.is_done() { task.id } else { holder.id };
            all.insert(Node::Task(task.id), Needs { nodes: vec![Node::Task(needed)], are_all_needed: true });
        }
        for join in task.joins.borrow().iter() {
            if let Some(waiter) = join.waiter.get().filter(|waiter| is_patient(waiter)) {
                let needs = all.entry(Node::Task(waiter.id)).or_default();
                needs.nodes.push(Node::Task(task.id));
                // Otherwise a failure of any member ends the wait, as it does in a scope.
                needs.are_all_needed = join.first_thrown.is_none() && !join.finish.is_some() && !waiter.inner.is_some();
            }
        }
    }
    all
}

/// Removes whatever can go on, and then whatever that frees.
fn keep_stuck(stuck: &mut HashMap<Node, Needs>) {
    let mut dependants = HashMap::<Node, Vec<Node>>::default();
    for (node, needs) in stuck.iter() {
        for needed in &needs.nodes {
            dependants.entry(*needed).or_default().push(*node);
        }
    }
    let mut missing: HashMap<_, _> =
        stuck.iter().map(|(node, needs)| (*node, if needs.are_all_needed { needs.nodes.len() } else { 1 })).collect();
    let mut free: Vec<_> = dependants.keys().copied().filter(|node| !stuck.contains_key(node)).collect();
    while let Some(node) = free.pop() {
        for dependant in dependants.remove(&node).unwrap_or_default() {
            let left = missing.entry(dependant).and_modify(|left| *left = left.saturating_sub(1)).or_default();
            if *left == 0 && stuck.remove(&dependant).is_some() {
                free.push(dependant);
            }
        }
    }
}
