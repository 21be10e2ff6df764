//! What ranks ask, and what they are told.

use drover_pmi::protocol::message::Body;
use drover_pmi::protocol::{Fence, Fetch};

use crate::support::{Step, counted};

#[test]
fn pmi1_answers() {
    let mut step = Step::joined(&[&[0, 1], &[2, 3]]);
    let too_long = format!("cmd=put kvsname=x key=k value={}", "v".repeat(1025));
    for (question, answer) in [
        ("cmd=get_maxes", "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024"),
        ("cmd=get_appnum", "cmd=appnum rc=0 appnum=0"),
        ("cmd=get_universe_size", "cmd=universe_size rc=0 size=4"),
        ("cmd=get_my_kvsname", "cmd=my_kvsname rc=0 kvsname=step"),
        ("  key=PMI_process_mapping   cmd=get extra=1", "cmd=get_result rc=0 value=(vector,(0,2,2))"),
        ("cmd=get kvsname=x key=absent", "cmd=get_result rc=-1 msg=not_found"),
        (&too_long, "cmd=put_result rc=-1 msg=the_key_or_its_value_is_too_long"),
        (
            "mcmd=spawn\ntotspawns=2\nspawnssofar=1\nendcmd\nmcmd=spawn\narg1=a b\ntotspawns=2\nspawnssofar=2\nendcmd",
            "cmd=spawn_result rc=-1 msg=srun_cannot_add_ranks_to_a_step;_use_mpirun",
        ),
        ("cmd=finalize", "cmd=finalize_ack rc=0"),
    ] {
        assert_eq!(step.ask(3, question), answer);
    }
}

#[test]
fn a_barrier_waits_for_every_node_and_spreads_the_keys() {
    let mut step = Step::joined(&[&[0, 2], &[1]]);
    for round in ["first", "second a=b"] {
        step.ask(1, &format!("cmd=put kvsname=step key=card value={round}"));
        assert_eq!([1, 0].map(|rank| step.ask(rank, "cmd=barrier_in")), ["", ""]);
        assert_eq!(step.ask(2, "cmd=barrier_in"), "cmd=barrier_out rc=0");
        assert_eq!([0, 1].map(|rank| step.heard(rank)), ["cmd=barrier_out rc=0"; 2]);
        assert_eq!(step.ask(0, "cmd=get kvsname=step key=card"), format!("cmd=get_result rc=0 value={round}"));
    }
}

#[test]
fn names_are_shared_by_the_nodes() {
    let mut step = Step::joined(&[&[0], &[1]]);
    for (rank, question, answer) in [
        (1, "cmd=lookup_name service=s", "cmd=lookup_result rc=-1 msg=no_such_name"),
        (0, "cmd=publish_name service=s port=p", "cmd=publish_result rc=0"),
        (1, "cmd=publish_name service=s port=q", "cmd=publish_result rc=-1 msg=the_name_is_taken_or_too_long"),
        (1, "cmd=lookup_name service=s", "cmd=lookup_result rc=0 port=p"),
        (0, "cmd=unpublish_name service=s", "cmd=unpublish_result rc=0"),
        (0, "cmd=unpublish_name service=s", "cmd=unpublish_result rc=-1 msg=no_such_name"),
    ] {
        assert_eq!(step.ask(rank, question), answer);
    }
}

#[test]
fn a_client_of_the_port_must_name_a_rank_of_its_node() {
    for (question, answer) in [
        ("cmd=initack pmiid=2", "cmd=initack\ncmd=set size=3\ncmd=set rank=2\ncmd=set debug=0"),
        ("cmd=initack pmiid=0", "closed"),
        ("cmd=init pmi_version=1 pmi_subversion=1", "closed"),
        ("GET / HTTP/1.1", "closed"),
    ] {
        let mut step = Step::new(&[&[0], &[1, 2]], false);
        step.reconnect_by_port(2);
        assert_eq!(step.ask(2, question), answer);
        assert_eq!(step.verdict, None, "what never joined cannot end the step");
    }
}

#[test]
fn pmi2_answers() {
    let mut step = Step::new(&[&[0, 1], &[2]], false);
    for rank in 0..3 {
        assert_eq!(
            step.ask(rank, "cmd=init pmi_version=2"),
            "cmd=response_to_init pmi_version=2 pmi_subversion=0 rc=0"
        );
        step.write(rank, counted("cmd=fullinit;").as_bytes());
        assert!(step.heard(rank).contains(&format!("cmd=fullinit-response;rank={rank};size=3;")));
    }
    // What the rank says, and then what ranks 0 and 2 hear.
    let fenced = "cmd=kvs-fence-response;rc=0;";
    for (rank, question, answers) in [
        (0, "cmd=job-getid;thrid=7;", ["cmd=job-getid-response;thrid=7;jobid=step;rc=0;", ""]),
        (2, "cmd=kvs-put;key=k;value=a;;b=c;", ["", "cmd=kvs-put-response;rc=0;"]),
        (0, "cmd=kvs-get;key=k;", ["cmd=kvs-get-response;rc=0;found=FALSE;", ""]),
        (0, "cmd=kvs-fence;", ["", ""]),
        (2, "cmd=kvs-fence;", ["", ""]),
        (1, "cmd=kvs-fence;", [fenced, fenced]),
        (0, "cmd=kvs-get;key=k;", ["cmd=kvs-get-response;rc=0;found=TRUE;value=a;;b=c;", ""]),
        (0, "cmd=info-getnodeattr;key=shm;wait=TRUE;", ["", ""]),
        (2, "cmd=info-putnodeattr;key=shm;value=far;", ["", "cmd=info-putnodeattr-response;rc=0;"]),
        (
            1,
            "cmd=info-putnodeattr;key=shm;value=near;",
            ["cmd=info-getnodeattr-response;rc=0;found=TRUE;value=near;", ""],
        ),
        (0, "cmd=ring;ring-left=l0;ring-right=r0;", ["", ""]),
        (1, "cmd=ring;ring-left=l1;ring-right=r1;", ["", ""]),
        (
            2,
            "cmd=ring;ring-left=l2;ring-right=r2;",
            [
                "cmd=ring-response;ring-count=0;ring-left=r2;ring-right=l1;rc=0;",
                "cmd=ring-response;ring-count=2;ring-left=r1;ring-right=l0;rc=0;",
            ],
        ),
        (0, "cmd=job-connect;", ["cmd=job-connect-response;rc=1;errmsg=srun does not offer this;", ""]),
    ] {
        counted(question).bytes().for_each(|byte| step.write(rank, &[byte]));
        assert_eq!([0, 2].map(|rank| step.heard(rank)), answers.map(counted), "{question}");
    }
}

#[test]
fn a_pmix_fence_joins_only_its_own_nodes_and_in_order() {
    let mut step = Step::new(&[&[0], &[1], &[2]], false);
    let fence = |data: &str| Body::Fence(Fence { ranks: vec![0, 2], data: data.into() });
    for (node, data) in [(2, "c"), (2, "C"), (0, "a"), (0, "A")] {
        step.pmix_says(node, fence(data));
    }
    assert_eq!(step.to_pmix, [(0, fence("ac")), (2, fence("ac")), (0, fence("AC")), (2, fence("AC"))]);
}

#[test]
fn a_fetch_goes_to_the_node_of_its_rank_and_back() {
    let mut step = Step::new(&[&[0], &[1], &[2]], false);
    let fetch = |rank, asker, data: Option<&str>| Fetch { rank, asker, serial: 5, data: data.map(Into::into) };
    step.pmix_says(1, Body::Fetch(fetch(2, 0, None)));
    step.pmix_says(2, Body::Fetched(fetch(2, 1, Some("card"))));
    step.pmix_says(0, Body::Fetch(fetch(9, 0, None)));
    let expected = [
        (2, Body::Fetch(fetch(2, 1, None))),
        (1, Body::Fetched(fetch(2, 1, Some("card")))),
        (0, Body::Fetched(fetch(9, 0, None))),
    ];
    assert_eq!(step.to_pmix, expected);
}
