//! `--distribution`: how tasks are dealt to nodes, and CPUs to tasks.

/// How tasks are dealt to nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OverNodes {
    #[default]
    Block,
    Cyclic,
    /// In blocks of this size, which is not 0.
    Plane(u32),
    /// `--nodelist` names each node once for each of its tasks.
    Arbitrary,
}

/// How CPUs are taken from sockets, or from cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// One is used up before the next.
    Block,
    /// Each task starts on the next.
    Cyclic,
    /// Each CPU comes from the next.
    FullCyclic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distribution {
    pub nodes: OverNodes,
    pub sockets: Turn,
    /// Absent unless given.
    pub cores: Option<Turn>,
    /// `Pack` or `NoPack`.
    pub pack: Option<bool>,
}

impl Distribution {
    /// Reads `NODES[:SOCKETS[:CORES]][,Pack|NoPack]`, which the command has checked.
    pub fn read(text: &str) -> Self {
        let text = text.to_ascii_lowercase();
        let packing = |word: &str| ["nopack", "pack"].iter().position(|it| *it == word).map(|it| it == 1);
        let mut levels = text.split(',').find(|word| packing(word).is_none()).unwrap_or("").split(':');
        let nodes = match levels.next().unwrap_or("") {
            "cyclic" => OverNodes::Cyclic,
            "arbitrary" => OverNodes::Arbitrary,
            other => {
                let size = other.strip_prefix("plane=").and_then(|size| size.parse().ok());
                size.filter(|size| *size > 0).map_or(OverNodes::Block, OverNodes::Plane)
            }
        };
        let mut turn = || match levels.next()? {
            "block" => Some(Turn::Block),
            "cyclic" => Some(Turn::Cyclic),
            "fcyclic" => Some(Turn::FullCyclic),
            _ => None,
        };
        let usual = if matches!(nodes, OverNodes::Plane(_)) { Turn::Block } else { Turn::Cyclic };
        Self { nodes, sockets: turn().unwrap_or(usual), cores: turn(), pack: text.split(',').find_map(packing) }
    }
}
