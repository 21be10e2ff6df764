//! Whether a job may ask for the burst buffers that it names.

use drover_config::Buffers;
use drover_model::text::capacity;
use drover_model::{BufferKind, BufferRequest, Code, Failure, JobKind, JobRequest};

use super::directives::Reader;
use super::{Depot, script};
use crate::{Caller, Control};

const MAX_DIRECTIVE_BYTES: usize = 64 << 10;

impl Control {
    /// Sets `request.buffer`, whatever a command sent. `component` is its place in a heterogeneous job.
    pub(crate) fn read_buffer(
        &self,
        caller: &Caller,
        request: &mut JobRequest,
        script: &[u8],
        component: usize,
    ) -> Result<(), Failure> {
        request.buffer = self.buffers.depot.read(&self.site.config.buffers, caller, request, script, component)?;
        if let Some(shape) = request.resources.as_mut().filter(|shape| shape.min_nodes == Some(0)) {
            let is_plain = request.array.is_none() && !request.heterogeneous && !script.is_empty();
            let Some(buffer) = request.buffer.as_mut().filter(|it| is_plain && only_keeps_house(it)) else {
                return Err(Code::InvalidNodeCount.because(
                    "a job needs a node, unless it is one batch job that only creates or destroys persistent buffers",
                ));
            };
            (buffer.without_nodes, shape.min_nodes, shape.max_nodes) = (true, None, None);
        }
        Ok(())
    }

    pub(crate) fn buffer_warnings(&self, request: &JobRequest) -> Vec<String> {
        let Some(buffer) = &request.buffer else { return Vec::new() };
        let too_small = self.buffers.depot.pools.iter().filter(|pool| buffer.bytes_in(&pool.name) > pool.bytes);
        let mut warnings: Vec<_> = too_small
            .map(|it| format!("the job waits until the pool {} is larger than {}", it.name, capacity::format(it.bytes)))
            .collect();
        if buffer.is_private && buffer.kind() == BufferKind::Directory {
            warnings.push("access_mode=private has no effect: all of the job's nodes see one folder".to_owned());
        }
        let used = buffer.uses.iter().filter_map(|name| self.buffers.depot.named(name));
        let foreign = used.filter(|it| buffer.kind() == BufferKind::Directory && ![0, it.uid].contains(&request.uid()));
        warnings.extend(foreign.map(|it| {
            format!("{} is another user's buffer; the job is held unless its owner has opened {}", it.name, it.path)
        }));
        if request.kind() != JobKind::Batch && request.immediate_seconds.is_some_and(|seconds| seconds <= 1) {
            warnings.push("--immediate leaves no time to set a burst buffer up; give it some seconds".to_owned());
        }
        warnings
    }
}

fn only_keeps_house(buffer: &BufferRequest) -> bool {
    buffer.bytes == 0 && buffer.uses.is_empty() && !(buffer.creates.is_empty() && buffer.destroys.is_empty())
}

impl Depot {
    pub fn default_pool<'a>(&'a self, config: &'a Buffers) -> &'a str {
        match self.pools.first() {
            _ if config.kind == BufferKind::Lua => "",
            Some(first) if config.default_pool.is_empty() => &first.name,
            _ => &config.default_pool,
        }
    }

    /// None for a job that has no directives.
    pub fn read(
        &self,
        config: &Buffers,
        caller: &Caller,
        request: &JobRequest,
        script: &[u8],
        component: usize,
    ) -> Result<Option<Box<BufferRequest>>, Failure> {
        if config.kind == BufferKind::None {
            let detail = "this cluster has no burst buffers (BurstBufferType); copy the data in the script";
            return if request.burst_buffer.is_empty() { Ok(None) } else { Err(Code::InvalidBuffer.because(detail)) };
        }
        let lines = script::find(config, &request.burst_buffer, script, component)?;
        if lines.is_empty() {
            return Ok(None);
        }
        let directives = lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
        if directives.len().max(request.burst_buffer.len()) > MAX_DIRECTIVE_BYTES {
            let detail = format!("the directives may have {MAX_DIRECTIVE_BYTES} bytes; name many files with type=list");
            return Err(Code::InvalidBuffer.because(detail));
        }
        let shape = request.shape();
        let nodes = shape.max_nodes.or(shape.min_nodes).unwrap_or(1).max(1);
        let request = BufferRequest {
            kind: config.kind.into(),
            directives,
            by_operator: caller.is_operator(),
            default_pool: self.default_pool(config).to_owned(),
            ..Default::default()
        };
        let request = Reader { config, depot: self, nodes, request }.read(&lines)?;
        check_user(config, caller)?;
        self.check_persistent(config, caller, &request)?;
        Ok(Some(request.into()))
    }

    fn check_persistent(&self, config: &Buffers, caller: &Caller, request: &BufferRequest) -> Result<(), Failure> {
        let changes_any = !(request.creates.is_empty() && request.destroys.is_empty());
        if changes_any && !config.enable_persistent && !caller.is_operator() {
            return Err(Code::BufferDenied.because(
                "only an operator may create or destroy persistent buffers, unless burst_buffer.conf has \
                 Flags=EnablePersistent",
            ));
        }
        self.trespass(request, caller.identity.uid).map_or(Ok(()), |(_, why)| Err(Code::BufferDenied.because(why)))
    }
}

fn check_user(config: &Buffers, caller: &Caller) -> Result<(), Failure> {
    let uid = caller.identity.uid;
    let is_in = |users: &[String]| users.iter().any(|user| *user == caller.user_name || user.parse() == Ok(uid));
    let (preface, detail) = if uid == 0 && config.is_surveyed() {
        ("User root can not allocate burst buffers", "submit the job as an ordinary user")
    } else if !config.allow_users.is_empty() && !is_in(&config.allow_users) {
        ("User not found in AllowUsers", "ask an administrator to add you in burst_buffer.conf")
    } else if is_in(&config.deny_users) {
        ("User found in DenyUsers", "ask an administrator to change burst_buffer.conf")
    } else {
        return Ok(());
    };
    Err(Failure { preface: preface.to_owned(), ..Code::BufferDenied.because(detail) })
}
