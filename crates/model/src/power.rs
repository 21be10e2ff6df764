//! Behaviour of nodes that boot and power down.

use std::sync::LazyLock;

use crate::{Boot, BootKind, Cycle, DeclaredState, NodeInfo, NodeProgram, NodeRecord, NodeSpec, Power};

impl NodeRecord {
    pub fn cycle(&self) -> &Cycle {
        self.cycle.as_ref().unwrap_or(Cycle::at_rest())
    }

    pub fn cycle_mut(&mut self) -> &mut Cycle {
        self.cycle.get_or_insert_default()
    }
}

impl Cycle {
    /// That of a node to which nothing has happened.
    pub fn at_rest() -> &'static Self {
        static AT_REST: LazyLock<Cycle> = LazyLock::new(Cycle::default);
        &AT_REST
    }

    /// It is up, and no boot has been decided on.
    pub fn is_steady(&self) -> bool {
        self.power() == Power::On && self.boot.is_none()
    }

    /// The boot, once its program has been asked for.
    pub fn begun_boot(&self) -> Option<&Boot> {
        self.boot.as_ref().filter(|boot| boot.deadline.is_some())
    }

    /// `scontrol reboot` has taken effect, and the node is not back.
    pub fn is_reboot_issued(&self) -> bool {
        self.boot.as_ref().is_some_and(|boot| !boot.for_job && boot.kind() == BootKind::Reboot)
    }

    /// The modes that a job which is placed now can count on.
    pub fn expected_modes(&self) -> &[String] {
        self.boot.as_ref().map(|boot| &boot.modes).filter(|modes| !modes.is_empty()).unwrap_or(&self.modes)
    }
}

impl NodeSpec {
    pub fn is_cloud(&self) -> bool {
        self.declared_state() == DeclaredState::Cloud
    }

    /// Declared for later, and left out of listings until its agent connects.
    pub fn is_dormant(&self, record: Option<&NodeRecord>, is_responding: bool) -> bool {
        let is_untouched = !is_responding && record.is_none_or(|record| record.cycle().is_steady());
        record
            .and_then(|record| record.future)
            .unwrap_or(is_untouched && self.declared_state() == DeclaredState::Future)
    }

    /// The names of its modes, other than those in `active`.
    pub fn modes_beyond<'a>(&'a self, active: &'a [String]) -> impl Iterator<Item = &'a String> {
        self.modes.iter().map(|mode| &mode.name).filter(|name| !active.contains(name))
    }
}

impl NodeInfo {
    pub fn cycle(&self) -> &Cycle {
        self.record.as_ref().map_or(Cycle::at_rest(), NodeRecord::cycle)
    }
}

impl NodeProgram {
    /// Its key in slurm.conf.
    pub fn key(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Suspend => "SuspendProgram",
            Self::Resume => "ResumeProgram",
            Self::ResumeFail => "ResumeFailProgram",
            Self::Reboot => "RebootProgram",
        }
    }
}
