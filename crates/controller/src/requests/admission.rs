//! Whether a request is understood in full, and whether its sender may speak for its caller.

use std::sync::Arc;

use drover_control::Caller;
use drover_model::{Code, Failure, Identity, RELEASE};
use drover_wire::Hello;
use drover_wire::command::{Bearer, Need, Request, request::Body};
use prost::Message;

use super::{Call, tokens};
use crate::callers;
use crate::shared::Shared;

const MAX_KEY_BYTES: usize = 64;
/// The kernel's own limit.
const MAX_GROUPS: usize = 65_536;
/// To `setresuid` and its kin this means "no change", which would leave a job with its agent's rights.
const NO_ID: u32 = u32::MAX;

pub struct Origin {
    pub identity: Identity,
    /// The command's own.
    pub release: String,
    pub trust: Trust,
    pub route: drover_control::Route,
}

/// For whom the source of the identity may speak.
pub enum Trust {
    /// This machine's kernel, or an administrative node.
    Full,
    OrdinaryUsers {
        node: String,
    },
}

pub(super) async fn admit<'a>(
    shared: &'a Arc<Shared>,
    origin: &Origin,
    request: &[u8],
) -> Result<(Call<'a>, Body), Failure> {
    let (key, bearer, body) = understand(request, &origin.release).inspect_err(|failure| {
        shared.mismatches.note(&format!("A request of uid {} was refused: {}", origin.identity.uid, failure.detail));
    })?;
    let from_token = match bearer {
        Some(bearer) => Some(tokens::identity_of(shared, origin, bearer).await?),
        None => None,
    };
    let identity @ Identity { uid, gid, groups } = from_token.as_ref().unwrap_or(&origin.identity);
    if groups.len() > MAX_GROUPS || [uid, gid].into_iter().chain(groups).any(|id| *id == NO_ID) {
        return Err(Code::InvalidUserId.because("no process can have that user and those groups"));
    }
    let caller = vouch(callers::resolve(shared, identity).await?, &origin.trust, &body)?;
    if matches!(body, Body::IssueToken(_) | Body::OpenDashboard(_)) {
        tokens::check_asker(shared, origin, &caller, from_token.is_some()).await?;
    }
    let caller = caller.ranked(shared.view().accounts(), matches!(origin.trust, Trust::Full));
    Ok((Call { shared, caller, key }, body))
}

fn understand(bytes: &[u8], release: &str) -> Result<(Vec<u8>, Option<Bearer>, Body), Failure> {
    let refuse = |what: &str| {
        let theirs = release.escape_debug();
        let releases = format!("the command is Drover {theirs} and the controller is Drover {RELEASE}");
        Code::Protocol.because(format!("{what}: {releases}. Nothing was done; upgrade the older one"))
    };
    let request = Request::decode(bytes).map_err(|error| refuse(&format!("the request cannot be read ({error})")))?;
    if let Some(Need { option, .. }) = request.needs.iter().find(|need| !Hello::ours().can(&need.capability)) {
        return Err(refuse(&format!("the controller cannot honour {}", option.escape_debug())));
    }
    // Decoding drops the fields that it does not know, and one of those may be something that the user asked for.
    let is_whole = request.encoded_len() == bytes.len();
    match request.body {
        None => Err(refuse("the controller does not know this kind of request")),
        Some(_) if !is_whole => Err(refuse("the request has a field that the controller does not know")),
        Some(_) if request.key.len() > MAX_KEY_BYTES => Err(refuse("the request's key is too long")),
        Some(body) => Ok((request.key, request.bearer, body)),
    }
}

/// Through a compute node, a privileged caller can read what anyone can, and no more.
fn vouch(caller: Arc<Caller>, trust: &Trust, body: &Body) -> Result<Arc<Caller>, Failure> {
    let Trust::OrdinaryUsers { node } = trust else { return Ok(caller) };
    let Identity { uid, gid, groups } = &caller.identity;
    if !(caller.is_admin || *uid == 0 || *gid == 0 || groups.contains(&0)) {
        return Ok(caller);
    }
    if is_open_to_all(body) {
        return Ok(Arc::new(Caller { is_admin: false, ..Caller::clone(&caller) }));
    }
    Err(Code::AccessDenied.because(format!(
        "{node} is a compute node, which may not speak for root, root's group or an administrator. Do this as an \
         ordinary user, on the controller's machine, or on a node that joined as administrative"
    )))
}

fn is_open_to_all(body: &Body) -> bool {
    use Body::{Doctor, History, Licenses, ListJobs, ListNodes, Ping, Recognise, Settings, Wait, WaitForSteps, Why};
    matches!(
        body,
        ListJobs(_)
            | History(_)
            | ListNodes(_)
            | Body::OutlineNodes(_)
            | Settings(_)
            | Licenses(_)
            | Body::ReadSamples(_)
            | Body::BrowseJobs(_)
            | Wait(_)
            | WaitForSteps(_)
            | Why(_)
            | Doctor(_)
            | Ping(_)
            | Recognise(_)
            | Body::Identify(_)
            | Body::Census(_)
            | Body::ListAccounts(_)
            | Body::Buffers(_)
            | Body::ListTransactions(_)
            | Body::ListEvents(_)
            | Body::ListChanges(_)
            | Body::ListReserved(_)
    )
}
