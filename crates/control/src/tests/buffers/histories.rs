//! Random histories in which buffers meet every other command and fault. In the end all space must come back.

use drover_model::BufferKind::{Datawarp, Directory, Lua};
use drover_model::{BufferAnswer, JobKind};
use drover_wire::command::Action;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::super::cluster::{Cluster, NODES, USER, act, submission};
use super::super::histories::{Happening, happening, play};
use super::super::preemption::TIERS;
use super::super::srun::{allocation, exited, relinquish};
use super::{GIB, cluster, hurry};

const SHAPES: [&str; 8] =
    ["", "-N2", "--exclusive -t2", "-a1-4", "-a1-5%2", "-pspot -c3", "-dafterburstbuffer:2", "--no-requeue"];
/// Two components fit the pool beside the persistent buffer. Larger ones would rightly wait for its end.
const WISHES: [&str; 5] = [
    "#DW+jobdw+capacity=1G",
    "#DW+jobdw+capacity=4G|#DW+stage_in+source=/a+destination=$DW_JOB_STRIPED",
    "#DW+jobdw+capacity=4G|#DW+stage_out+source=$DW_JOB_STRIPED+destination=/b",
    "#BB+create_persistent+name=a+capacity=2G|#DW+persistentdw+name=a",
    "#BB+destroy_persistent+name=a",
];

#[derive(Clone, Debug)]
enum Turn {
    Other(Happening),
    Submit(&'static str, &'static str),
    Allocate(JobKind, &'static str),
    /// Of ten answers, one is a failure, one is busy, and one finds the buffer larger than was asked.
    Answer(Index, u32),
    Hurry(u32),
}

fn turn() -> impl Strategy<Value = Turn> {
    let kinds = &[JobKind::Batch, JobKind::Unattended, JobKind::OneStep][..];
    prop_oneof![
        10 => happening().prop_map(Turn::Other),
        2 => (select(&SHAPES[..]), select(&WISHES[..])).prop_map(|(shape, wish)| Turn::Submit(shape, wish)),
        1 => (select(kinds), select(&WISHES[..3])).prop_map(|(kind, wish)| Turn::Allocate(kind, wish)),
        14 => (any::<Index>(), 0..10u32).prop_map(|(call, how)| Turn::Answer(call, how)),
        1 => (1..12u32).prop_map(Turn::Hurry),
    ]
}

fn take(c: &mut Cluster, turn: Turn) {
    let is_lua = c.view.config().buffers.kind == Lua;
    let option = |wish| format!("--bb={}", if is_lua { "#BB_LUA+pool=fast+capacity=4G" } else { wish });
    let calls: Vec<_> = c.buffer_calls.keys().copied().collect();
    match turn {
        Turn::Other(happening) => play(c, happening),
        Turn::Submit(shape, wish) => c.send(USER, &[], submission(&format!("{shape} {}", option(wish)))),
        Turn::Allocate(kind, wish) => c.send(USER, &[], allocation(kind, &format!("{0} : -n1 : {0}", option(wish)))),
        Turn::Answer(..) if calls.is_empty() => c.survey(),
        Turn::Answer(call, how) => {
            let (failure, bytes) = ((how == 0).then(|| "broken".to_owned()), (how == 2).then_some(7 * GIB));
            c.reply(*call.get(&calls), BufferAnswer { failure, is_busy: how == 1, bytes, ..BufferAnswer::default() });
            c.commit();
        }
        Turn::Hurry(job) => c.send(USER, &[], hurry(&job.to_string())),
    }
}

fn heal(c: &mut Cluster) {
    NODES.iter().for_each(|node| c.connect(node));
    play(c, Happening::Node("ALL", drover_wire::command::NodeChange::Idle));
    for _ in 0..60 {
        c.send(0, &[], act(Action::Release, ""));
        c.survey();
        while let Some(job) = c.buffer_calls.keys().next().copied() {
            c.answer(job);
        }
        c.open_grants().into_iter().for_each(|(node, key)| c.exit_grant(node, key, exited(0, 0)));
        for job in c.unfinished().iter().filter(|job| job.has_launched() && !job.has_script()) {
            c.send(USER, &[], relinquish(job.id(), 0));
        }
        c.alive().into_iter().for_each(|attempt| c.exit(attempt, 0));
        c.wait(100);
    }
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_buffer_is_given_back(kind in select(&[Directory, Datawarp, Lua][..]), history in prop::collection::vec(turn(), 1..200)) {
        let mut c = cluster(kind, TIERS);
        for turn in history {
            take(&mut c, turn);
        }
        heal(&mut c);
        prop_assert!(c.unfinished().iter().all(|job| job.status.dependency.is_some()), "stuck: {}", c.queue());
        prop_assert!(c.records.values().all(|job| job.buffer().is_none()), "a buffer is left in {}", c.queue());
        prop_assert_eq!(c.used_gib(), 2 * c.stored.buffers.len() as u64);
    }
}
