//! A job's burst buffer: its steps, and Slurm's words for them.

use crate::{
    BufferFailure, BufferKind, BufferRequest, BufferStep, Identity, Job, JobBuffer, JobRequest, JobState,
    PersistentBuffer,
};

/// Slurm's task id for a job that is not in an array.
const NO_TASK: u32 = u32::MAX - 1;

impl BufferKind {
    /// What follows `burst_buffer/` and `bb/`.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Directory => "directory",
            Self::Datawarp => "datawarp",
            Self::Lua => "lua",
        }
    }
}

impl BufferStep {
    /// The name of the back end's function.
    pub fn name(self) -> &'static str {
        self.names().0
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Create => ("create_persistent", "allocating"),
            Self::Destroy => ("destroy_persistent", "deleting"),
            Self::Setup => ("setup", "staging-in"),
            Self::DataIn => ("data_in", "staging-in"),
            Self::TestDataIn => ("test_data_in", "staging-in"),
            Self::RealSize => ("real_size", "staging-in"),
            Self::StagedIn => ("", "staged-in"),
            Self::Paths => ("paths", "pre-run"),
            Self::PreRun => ("pre_run", "pre-run"),
            Self::Mounted => ("", "running"),
            Self::PostRun => ("post_run", "post-run"),
            Self::DataOut => ("data_out", "staging-out"),
            Self::TestDataOut => ("test_data_out", "staging-out"),
            Self::Teardown => ("teardown", "teardown"),
        }
    }

    pub fn stages_in(self) -> bool {
        self < Self::StagedIn
    }

    pub fn stages_out(self) -> bool {
        (Self::PostRun..Self::Teardown).contains(&self)
    }
}

impl BufferRequest {
    /// Its trackable resource, such as `bb/lua`.
    pub fn resource(&self) -> String {
        format!("bb/{}", self.kind().name())
    }

    /// Of its own buffer and those that it creates.
    pub fn bytes_in(&self, pool: &str) -> u64 {
        let own = if self.pool == pool { self.bytes } else { 0 };
        self.creates.iter().filter(|it| it.pool == pool).map(|it| it.bytes).fold(own, u64::saturating_add)
    }

    /// Its own buffer and those that it creates.
    pub fn mib(&self) -> u64 {
        self.creates.iter().map(|it| it.bytes).fold(self.bytes, u64::saturating_add) >> 20
    }
}

impl PersistentBuffer {
    pub fn owner(&self) -> Identity {
        Identity { uid: self.uid, gid: self.gid, groups: Vec::new() }
    }

    /// A job that counts against the same limits.
    pub fn as_job(&self) -> Job {
        let (owner, association_id, qos_id) = (Some(self.owner()), self.association_id, self.qos_id);
        Job { request: JobRequest { owner, association_id, qos_id, ..JobRequest::default() }.into(), ..Job::default() }
    }
}

impl Job {
    pub fn buffer(&self) -> Option<&JobBuffer> {
        self.status.buffer.as_deref()
    }

    pub fn buffer_step(&self) -> Option<BufferStep> {
        self.buffer().map(JobBuffer::step)
    }

    pub fn buffer_kind(&self) -> BufferKind {
        self.request.buffer.as_ref().map_or(BufferKind::None, |request| request.kind())
    }

    /// Whether its buffer, if it asks for one, lets it be given nodes.
    pub fn is_staged_in(&self) -> bool {
        let is_ready =
            |request: &BufferRequest| !request.without_nodes && self.buffer_step() == Some(BufferStep::StagedIn);
        self.request.buffer.as_deref().is_none_or(is_ready)
    }

    /// It has finished, and its results are still in its buffer.
    pub fn is_staging_out(&self) -> bool {
        self.buffer_step().is_some_and(|step| step.stages_out() || step == BufferStep::Mounted) && self.is_finished()
    }

    /// It has finished, and its buffer is gone.
    pub fn is_cleared(&self) -> bool {
        self.is_finished() && self.status.buffer.is_none()
    }

    /// Slurm's BurstBuffer.
    pub fn buffer_directives(&self) -> &str {
        self.request.buffer.as_ref().map_or("", |request| &request.directives)
    }

    /// Slurm's BurstBufferState.
    pub fn buffer_state(&self) -> &'static str {
        match self.buffer() {
            None if self.request.buffer.is_none() => "",
            None if self.status.state().has_ended() => "complete",
            None => "pending",
            Some(buffer) if buffer.failures > 0 => "teardown-fail",
            Some(_) if self.status.state() == JobState::Suspended => "suspended",
            Some(buffer) => buffer.step().names().1,
        }
    }

    /// The last failure of its buffer on one line, which is Slurm's SystemComment. It says where a kept buffer is.
    pub fn buffer_complaint(&self) -> String {
        let Some(failure @ BufferFailure { cause, .. }) = self.status.buffer_failure.as_deref() else {
            return String::new();
        };
        let (kind, step) = (self.buffer_kind(), failure.step());
        let prefix = match (kind, step) {
            (BufferKind::Datawarp, BufferStep::DataIn | BufferStep::DataOut) => "dws_",
            (BufferKind::Lua, _) => "slurm_bb_",
            _ => "",
        };
        let kept = self.buffer().filter(|buffer| buffer.is_stuck && step.stages_out() && !buffer.path.is_empty());
        let place = kept.map(|buffer| format!("; the data is kept in {}", buffer.path)).unwrap_or_default();
        format!("burst_buffer/{}: {prefix}{}: {cause}{place}", kind.name(), step.name())
    }

    /// Replaces `%j` and its kin in one line of directives, up to a pair of backslashes.
    /// `clean` is applied to what the job's owner chose.
    pub fn fill_buffer_symbols(&self, line: &str, clean: impl Fn(&str) -> String) -> String {
        let (live, literal) = line.split_once(r"\\").unwrap_or((line, ""));
        let (mut filled, mut characters) = (String::new(), live.chars());
        while let Some(character) = characters.next() {
            if character != '%' {
                filled.push(character);
                continue;
            }
            filled += &match characters.next() {
                Some('A') if self.status.array.is_some() => self.submitted_id().to_string(),
                Some('A' | 'j') => self.id().to_string(),
                Some('a') => self.task().unwrap_or(NO_TASK).to_string(),
                Some('d') => clean(&self.request.work_dir),
                Some('u') => clean(&self.request.user_name),
                Some('x') => clean(&self.request.name),
                Some('%') | None => "%".to_owned(),
                Some(other) => format!("%{other}"),
            };
        }
        filled + literal
    }
}
