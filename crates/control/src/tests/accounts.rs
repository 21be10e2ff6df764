//! The records, who may change them, and what they mean for jobs.

use drover_model::accounts::Key;
use drover_model::{Code, JobId};
use drover_wire::command::{AccountEdit, Action, EditAccounts, Entity, ListAccounts, UpdateJobs, Verb, reply};

use super::cluster::{Cluster, USER};
use crate::{Caller, Command};

const COORDINATOR: u32 = 2000;
const OPERATOR: u32 = 3000;

/// Runs a command such as `modify user u1000 set MaxJobs=1`. It is `Ok(false)` if nothing changed.
fn run(cluster: &mut Cluster, uid: u32, line: &str) -> Result<bool, Code> {
    let mut words = line.split(' ').map(str::to_owned);
    let mut next = |prefix| format!("{prefix}_{}", words.next().unwrap().to_uppercase());
    let (verb, entity) = (Verb::from_str_name(&next("VERB")).unwrap(), Entity::from_str_name(&next("ENTITY")).unwrap());
    let conditions = words.by_ref().take_while(|word| word != "set").collect();
    let (conditions, settings) =
        if verb == Verb::Add { (Vec::new(), conditions) } else { (conditions, words.collect()) };
    let edits = vec![AccountEdit { verb: verb.into(), entity: entity.into(), conditions, settings, line: 0 }];
    match cluster.ask(uid, &[], Command::EditAccounts(EditAccounts { edits, preview: false }))? {
        reply::Body::AccountsEdited(edited) => Ok(edited.changed),
        other => panic!("{other:?}"),
    }
}

fn university(settings: &str) -> Cluster {
    let mut cluster = Cluster::with(settings);
    for line in [
        "add qos high,low",
        "add account science MaxJobs=5 GrpJobs=9 MaxTRES=cpu=4,mem=1G QOS+=high",
        "add account chem,physics Parent=science",
        "add user u1000,u2000 Account=chem",
        "add user u3000 Account=physics AdminLevel=Operator",
        "add coordinator u2000 Account=chem",
    ] {
        assert_eq!(run(&mut cluster, 0, line), Ok(true), "{line}");
    }
    cluster
}

fn setting(cluster: &Cluster, key: &str) -> String {
    let accounts = cluster.view.accounts();
    accounts.association_for("u1000", "chem", "").unwrap().text(Key::named(key).unwrap(), accounts)
}

fn reason(cluster: &Cluster, id: JobId) -> String {
    cluster.unfinished().into_iter().find(|job| job.id() == id).unwrap().status.reason
}

#[test]
fn a_user_inherits_what_is_not_set_nearer() {
    for (why, change, key, expected) in [
        ("from two levels up", "modify account physics set MaxJobs=1", "MaxJobs", "5"),
        ("the nearest wins", "modify account chem set MaxJobs=7", "MaxJobs", "7"),
        ("-1 clears", "modify account science set MaxJobs=-1", "MaxJobs", ""),
        ("group limits stay where they are", "modify account chem set GrpJobs=2", "GrpJobs", ""),
        ("resource by resource", "modify user u1000 set MaxCPUs=2", "MaxTRES", "cpu=2,mem=1G"),
        ("+= adds to a list", "modify user u1000 set QOS+=low", "QOS", "high,low,normal"),
        ("-= takes from it", "modify account chem set QOS-=normal", "QOS", "high"),
        ("= replaces it", "modify user u1000 set QOS=low", "QOS", "low"),
        ("a deleted QOS leaves it", "remove qos high", "QOS", "normal"),
        ("a move brings a new parent's", "modify account chem set Parent=root", "MaxJobs", ""),
    ] {
        let mut cluster = university("");
        assert_eq!(run(&mut cluster, 0, change), Ok(true), "{why}");
        assert_eq!(setting(&cluster, key), expected, "{why}");
        cluster.crash();
        assert_eq!(setting(&cluster, key), expected, "{why}, after a restart");
    }
}

#[test]
fn a_refused_change_leaves_nothing_behind() {
    let mut cluster = university("");
    let records = |cluster: &Cluster| cluster.view.account_records(&ListAccounts::default(), &Caller::default());
    let before = records(&cluster);
    for line in [
        "modify account science set Parent=chem",
        "modify account science set Parent=science",
        "modify account science set MaxJobs=1 DefaultQOS=low",
        "modify user u1000 set MaxJobs=1 MaxWall=soon",
        "modify user u1000 set MaxJobs=99999999999",
        "modify user u1000 set DefaultAccount=physics",
        "modify user u1000 set NewName=u2000",
        "modify user u1000 MaxJobs=many set MaxJobs=1",
        "modify qos high,low set Preempt=high,low",
        "modify qos high set Preempt=high",
        "modify qos high set UsageFactor=nan",
        "modify qos high set GrpTRES=gres/fpga=1",
        "add user u4000 Account=chem,nowhere",
        "add account a|b",
        "add account arts Cluster=elsewhere",
        "remove account root",
        "remove user root",
    ] {
        assert_eq!(run(&mut cluster, 0, line), Err(Code::Other), "{line}");
        assert_eq!(records(&cluster), before, "{line}");
    }
}

#[test]
fn each_rank_has_its_powers() {
    for (line, least) in [
        ("modify user u1000 set DefaultAccount=chem", USER),
        ("modify user u1000 set MaxJobs=4", COORDINATOR),
        ("add user u4000 Account=chem QOS=high", COORDINATOR),
        ("add account organic Parent=chem", COORDINATOR),
        ("add coordinator u1000 Account=chem", COORDINATOR),
        ("remove user u1000", COORDINATOR),
        ("modify user u1000 set MaxJobs=6", OPERATOR),
        ("modify user u1000 set MaxTRES=cpu=5", OPERATOR),
        ("modify user u1000 set QOS+=low", OPERATOR),
        ("modify user u1000 set RawUsage=0", OPERATOR),
        ("modify user u1000 set WCKeys+=own", OPERATOR),
        ("modify account chem set Fairshare=9", OPERATOR),
        ("add user u1000 Account=physics", OPERATOR),
        ("add user u4000 Account=chem AdminLevel=Operator", OPERATOR),
        ("remove account chem", OPERATOR),
        ("modify user u3000 set AdminLevel=Admin", 0),
        ("modify user u1000 set NewName=u5000", 0),
        ("modify cluster set MaxJobs=1", 0),
        ("add qos mine", 0),
    ] {
        let mut cluster = university("");
        for uid in [USER, COORDINATOR, OPERATOR].into_iter().take_while(|uid| *uid != least) {
            assert_eq!(run(&mut cluster, uid, line), Err(Code::AccessDenied), "{line}, by {uid}");
        }
        assert_eq!(run(&mut cluster, least, line), Ok(true), "{line}");
    }
}

#[test]
fn a_job_is_bound_as_the_site_enforces() {
    for (enforce, options, expected) in [
        ("none", "", Ok("chem normal ")),
        ("none", "-Aphysics -qlow", Ok("chem low ")),
        ("associations", "-ACHEM -qlow", Ok("chem low ")),
        ("associations", "-Aphysics", Err(Code::InvalidAccount)),
        ("qos", "-qhigh", Ok("chem high ")),
        ("qos", "-qlow", Err(Code::InvalidQos)),
        ("wckeys", "", Ok("chem normal *alpha")),
        ("wckeys", "--wckey=beta", Ok("chem normal beta")),
        ("wckeys", "--wckey=gamma", Err(Code::InvalidWckey)),
    ] {
        let mut cluster = university(&format!("AccountingStorageEnforce={enforce}"));
        run(&mut cluster, 0, "add user u1000 WCKeys=alpha,beta").unwrap();
        let bound = cluster.try_submit(&[], options).map(|_| cluster.unfinished().remove(0).request);
        let names = bound.map(|request| format!("{} {} {}", request.account, request.qos, request.wckey));
        assert_eq!(names, expected.map(str::to_owned), "{enforce}: {options}");
    }
}

#[test]
fn a_job_waits_while_its_qos_is_taken_away() {
    for (change, undoing) in
        [("remove qos high", None), ("modify user u1000 set QOS-=high", Some("modify user u1000 set QOS+=high"))]
    {
        let mut cluster = university("AccountingStorageEnforce=qos");
        let id = cluster.submit("-qhigh --hold");
        run(&mut cluster, 0, change).unwrap();
        cluster.act(USER, Action::Release, &id.to_string()).unwrap();
        assert_eq!(reason(&cluster, id), "InvalidQOS", "{change}");
        match undoing {
            Some(line) => drop(run(&mut cluster, 0, line)),
            None => {
                let granted = UpdateJobs { qos: Some("low".to_owned()), ..UpdateJobs::default() };
                cluster.update(OPERATOR, &id.to_string(), granted).unwrap();
            }
        }
        assert_eq!(cluster.alive(), [(id, 0)], "{change}");
    }
}

#[test]
fn an_association_outlives_its_jobs_and_keeps_its_id() {
    let mut cluster = university("");
    let id = cluster.submit("--hold");
    let association = cluster.unfinished()[0].request.association_id;
    assert_eq!(run(&mut cluster, 0, "remove account science"), Err(Code::Other));
    cluster.act(COORDINATOR, Action::Cancel, &id.to_string()).unwrap();
    assert_eq!(run(&mut cluster, 0, "remove user u1000"), Ok(true));
    assert_eq!(run(&mut cluster, 0, "remove user u1000"), Ok(false));

    cluster.submit("--hold");
    assert_eq!(cluster.unfinished()[0].request.association_id, 0);
    run(&mut cluster, 0, "add user u1000 Account=chem").unwrap();
    assert_eq!(cluster.unfinished()[0].request.association_id, association);
}

#[test]
fn only_the_owner_chooses_a_jobs_files() {
    let mut cluster = university("");
    let id = cluster.submit("--hold").to_string();
    for (uid, expected) in [(COORDINATOR, Err(Code::AccessDenied)), (OPERATOR, Err(Code::AccessDenied)), (USER, Ok(()))]
    {
        let change = UpdateJobs { stdout: Some("/home/u1000/.profile".to_owned()), ..UpdateJobs::default() };
        assert_eq!(cluster.update(uid, &id, change), expected, "{uid}");
    }
}
