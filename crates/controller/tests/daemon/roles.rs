use drover_model::{Code, Identity, JobRef, JobRequest};
use drover_sys::users::own_uid;
use drover_wire::command::{Empty, Invite, ListJobs, Restart, request::Body};

use crate::rig::{Link, Rig, submission};

const USER: u32 = 61_001;
const SLURM_USER: u32 = 61_002;

fn who(uid: u32, gid: u32, groups: &[u32]) -> Identity {
    Identity { uid, gid, groups: groups.into() }
}

#[tokio::test]
async fn a_node_speaks_only_for_those_whom_its_role_allows() {
    let rig = Rig::start(&format!("SlurmUser={SLURM_USER}"));
    let (compute, administrative) = (rig.enroll("n1", false), rig.enroll("login", true));
    let script = Body::Payload(JobRef::whole(rig.submit(JobRequest::default())));
    let submit = submission(JobRequest::default());
    let (invite, list) = (Body::Invite(Invite::default()), Body::ListJobs(ListJobs::default()));
    let (restart, snapshot) = (Body::Restart(Restart::default()), Body::Snapshot(Empty {}));
    let (root, user, slurm) = (who(0, 0, &[]), who(USER, USER, &[]), who(SLURM_USER, SLURM_USER, &[]));
    let (denied, invalid) = (Some(Code::AccessDenied), Some(Code::InvalidUserId));
    let unless_root = denied.filter(|_| own_uid() != 0);
    for (why, node, caller, body, refusal) in [
        ("a user submits", &compute, &user, &submit, unless_root),
        ("root submits", &compute, &root, &submit, denied),
        ("root's group", &compute, &who(USER, 0, &[]), &submit, denied),
        ("root's group among others", &compute, &who(USER, USER, &[5, 0]), &submit, denied),
        ("the uid that changes nothing", &compute, &who(u32::MAX, USER, &[]), &submit, invalid),
        ("SlurmUser invites", &compute, &slurm, &invite, denied),
        ("root reads a script", &compute, &root, &script, denied),
        ("root signs in to the dashboard", &compute, &root, &Body::OpenDashboard(Empty {}), denied),
        ("root restarts the controller", &compute, &root, &restart, denied),
        ("root copies the store", &compute, &root, &snapshot, denied),
        ("root lists the queue", &compute, &root, &list, None),
        ("SlurmUser invites", &administrative, &slurm, &invite, None),
        ("root reads a script", &administrative, &root, &script, None),
        ("a user reads another's script", &administrative, &user, &script, denied),
        ("a user invites", &administrative, &user, &invite, invalid),
        ("a user reconfigures", &administrative, &user, &Body::Reconfigure(Empty {}), invalid),
        ("a user restarts the controller", &administrative, &user, &restart, invalid),
        ("a user copies the store", &administrative, &user, &snapshot, invalid),
        ("a user lists the agents", &administrative, &user, &Body::Agents(Empty {}), invalid),
        ("a user shuts down", &administrative, &user, &Body::Shutdown(Empty {}), invalid),
    ] {
        let reply = Link::ask(node, caller.clone(), body.clone()).await;
        assert_eq!(reply.as_ref().err().map(|failure| failure.code()), refusal, "{why}: {reply:?}");
    }
}
