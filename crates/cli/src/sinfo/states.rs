//! `-t`: picking nodes by state.

use crate::common::{Error, Result};
use crate::site::{Base, Flag, NodeState};

type Test = fn(NodeState) -> bool;

/// No node is ever in a state with this test.
const NEVER: Test = |_| false;

/// The beginning of a name will do, and picks the first that fits.
const STATES: &[(&[&str], Test)] = &[
    (&["allocated"], |state| matches!(state.base, Base::Allocated | Base::Mixed)),
    (&["all"], |_| true),
    (&["down"], |state| state.base == Base::Down),
    (&["idle"], |state| state.base == Base::Idle),
    (&["mixed"], |state| state.base == Base::Mixed),
    (&["unknown"], |state| state.base == Base::Unknown),
    (&["future", "futr"], |state| state.base == Base::Future),
    (&["drain"], |state| state.has(Flag::Drain)),
    (&["drained"], |state| state.has(Flag::Drain) && !state.is_busy()),
    (&["draining", "drng"], |state| state.has(Flag::Drain) && state.is_busy()),
    (&["completing"], |state| state.has(Flag::Completing)),
    (&["fail"], |state| state.has(Flag::Fail)),
    (&["failing", "failg"], |state| state.has(Flag::Fail) && state.is_busy()),
    (&["no_respond", "not_responding"], |state| state.has(Flag::NotResponding)),
    (&["invalid_reg"], |state| state.has(Flag::Invalid)),
    (&["cloud"], |state| state.has(Flag::Cloud)),
    (&["blocked"], NEVER),
    (&["dynamic_norm"], |state| state.has(Flag::Dynamic)),
    (&["dynamic_future"], NEVER),
    (&["maintenance"], |state| state.has(Flag::Maintenance)),
    (&["perfctrs", "npc"], NEVER),
    (&["planned", "plnd"], |state| state.has(Flag::Planned)),
    (&["power_down", "pow_dn"], |state| state.has(Flag::PowerDown)),
    (&["powered_down"], |state| state.has(Flag::PoweredDown)),
    (&["powering_down"], |state| state.has(Flag::PoweringDown)),
    (&["powering_up", "power_up", "pow_up"], |state| state.has(Flag::PoweringUp)),
    (&["reboot_requested"], |state| state.has(Flag::RebootRequested)),
    (&["reboot_issued", "reboot^"], |state| state.has(Flag::RebootIssued)),
    (&["reserved", "resv"], |state| state.has(Flag::Reserved)),
];

/// A node passes if it meets every condition of some alternative. A condition is a test and the answer wanted.
#[derive(Debug)]
pub struct StateFilter(Vec<Vec<(Test, bool)>>);

impl StateFilter {
    pub fn new(text: &str) -> Result<Self> {
        let alternative = |text: &str| text.split(['+', '&']).map(condition).collect();
        text.split(',').map(alternative).collect::<Result<_>>().map(Self)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        STATES.iter().map(|(names, _)| names[0])
    }

    pub fn admits(&self, state: NodeState) -> bool {
        self.0.iter().any(|conditions| conditions.iter().all(|(test, wanted)| test(state) == *wanted))
    }
}

fn condition(typed: &str) -> Result<(Test, bool)> {
    let (name, wanted) = typed.strip_prefix('~').map_or((typed, true), |name| (name, false));
    let name = name.to_ascii_lowercase();
    let find = |fits: &dyn Fn(&str) -> bool| STATES.iter().find(|(names, _)| names.iter().any(|known| fits(known)));
    let found = find(&|known| known == name).or_else(|| find(&|known| !name.is_empty() && known.starts_with(&name)));
    found.map(|(_, test)| (*test, wanted)).ok_or_else(|| {
        let valid = StateFilter::names().collect::<Vec<_>>().join(",");
        Error::new(format_args!("Bad state string: {typed:?}"), format_args!("valid states: {valid}"))
    })
}
