//! Invariant 3 for PostgreSQL's plans, whose verdicts come while other tasks change the cache.

use std::collections::BTreeSet;

use super::super::{Approval, Attempt, PGSQL, PreparedStatements, Verdict};

#[test]
fn every_plan_and_guard_is_closed_once_and_never_used_after_that() {
    let (mut reuses, mut losses) = (0, 0);
    for seed in 0..200 {
        let (mut random, mut all) = (fastrand::Rng::with_seed(seed), PreparedStatements::<u32>::new(&PGSQL));
        let (mut server, mut underway, mut names) = (BTreeSet::new(), Vec::new(), 0..);
        for _ in 0..1000 {
            let (sql, transaction) =
                ([random.u8(..3) / 2 + random.u8(..30) / 29 * 2], random.bool().then(|| random.u64(..2)));
            all.note_run(&sql, 2);
            all.take_garbage().iter().for_each(|name| assert!(server.remove(name), "closed twice"));
            let attempt = all.attempt(&sql, transaction);
            let verdict = match &attempt {
                Attempt::Unnamed => Verdict::Unchanged,
                Attempt::Inspect => {
                    Verdict::Approved(Approval { guard: c"".into(), has_joins: random.bool(), is_inert: false })
                }
                Attempt::Prepare(_) => {
                    let [plan, guard] = [(); 2].map(|()| names.next().unwrap());
                    server.extend([plan, guard]);
                    Verdict::Prepared { plan, guard, fingerprint: [].into() }
                }
                Attempt::Reuse { plan, guard, .. } => {
                    assert!(server.contains(plan) && server.contains(guard), "used after it was closed");
                    let is_stale = random.u8(..20) == 0;
                    (reuses, losses) = (reuses + 1, losses + u32::from(is_stale));
                    if is_stale { Verdict::Stale } else { Verdict::Unchanged }
                }
            };
            underway.push((sql, attempt, verdict, transaction));
            if random.bool() {
                underway.drain(..).for_each(|(sql, attempt, verdict, tick)| all.settle(&sql, &attempt, verdict, tick));
            }
        }
        underway.drain(..).for_each(|(sql, attempt, verdict, tick)| all.settle(&sql, &attempt, verdict, tick));
        all.empty_cache();
        assert_eq!(all.take_garbage().into_iter().collect::<BTreeSet<_>>(), server);
    }
    assert!(reuses > 1000 && losses > 50, "{reuses} {losses}");
}
