use drover_model::GresSpec;

use super::*;
use crate::fixtures::node;

#[test]
fn states_have_three_spellings() {
    for (cpus, facts, expected) in [
        (0, "", "idle idle IDLE"),
        (3, "", "mix mixed MIXED"),
        (8, "", "alloc allocated ALLOCATED"),
        (8, "completing", "alloc+ allocated+ ALLOCATED+COMPLETING"),
        (3, "completing", "comp completing MIXED+COMPLETING"),
        (0, "drain", "drain drained IDLE+DRAIN"),
        (3, "drain", "drng draining MIXED+DRAIN"),
        (0, "fail", "fail fail IDLE+FAIL"),
        (8, "fail", "failg failing ALLOCATED+FAIL"),
        (0, "down", "down down DOWN"),
        (0, "down drain silent", "drain* drained* DOWN+DRAIN+NOT_RESPONDING"),
        (0, "silent", "idle* idle* IDLE+NOT_RESPONDING"),
        (0, "silent new", "unk* unknown* UNKNOWN+NOT_RESPONDING"),
        (0, "drain invalid", "inval inval IDLE+DRAIN+INVALID_REG"),
    ] {
        let is = |fact| facts.split(' ').any(|word| word == fact);
        let info = node("n1", |info, _, record| {
            (info.allocated_cpus, info.completing) = (cpus, is("completing"));
            (info.responding, info.invalid) = (!is("silent"), is("invalid"));
            info.hardware.take_if(|_| is("new"));
            (record.down, record.drain, record.fail) = (is("down"), is("drain"), is("fail"));
        });
        let state = Node::new(&info).state();
        assert_eq!([state.short_name(), state.long_name(), state.words().join("+")].join(" "), expected);
    }
}

#[test]
fn counted_resources_take_suffixes() {
    let counted =
        |name: &str, count, no_consume| GresSpec { name: name.to_owned(), count, no_consume, ..Default::default() };
    let info = node("n1", |_, spec, _| spec.gres = vec![counted("disk", 4 << 30, false), counted("ssd", 1025, true)]);
    assert_eq!(Node::new(&info).gres(), "disk:4G,ssd:no_consume:1025");
}
