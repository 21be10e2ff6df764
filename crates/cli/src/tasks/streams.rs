//! `--input`, `--output` and `--error`: where each task's standard streams go.

use std::path::{Path, PathBuf};

use drover_model::TaskPlace;
use drover_wire::stream::{Target, TargetKind};

use super::{Node, Part, Plan};

/// srun's end of a stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Local {
    #[default]
    Standard,
    Nothing,
    File(PathBuf),
}

/// What `--label` puts before each line of a task's output.
pub fn label(task: u32, task_count: u32) -> String {
    let width = task_count.saturating_sub(1).checked_ilog10().unwrap_or(0) as usize + 1;
    format!("{task:width$}: ")
}

#[derive(Clone, Copy)]
enum Route<'a> {
    Nowhere,
    /// To srun, for every task or for one.
    Streamed(Option<u32>),
    /// A file on each task's node.
    Pattern(&'a str),
}

pub(super) struct Routes<'a> {
    part: &'a Part<'a>,
    step: u32,
    task_count: u32,
    /// Input, output and error.
    routes: [Route<'a>; 3],
}

impl<'a> Routes<'a> {
    /// The first part decides srun's ends. A later one that names another file has its nodes open that.
    pub fn new(part: &'a Part, step: u32, is_first: bool, plan: &mut Plan) -> Self {
        let (choices, task_count) = (part.choices, plan.task_count);
        let route = |typed: Option<&'a String>, end: &mut Local| {
            let typed = typed.map_or("all", String::as_str);
            let only = typed.parse().ok().filter(|task| *task < task_count);
            let name = |node, id| part.job.fill(typed, &TaskPlace { step, node: Some(node), node_id: id, task: id });
            let (route, local) = match typed {
                _ if typed.eq_ignore_ascii_case("all") || only.is_some() => (Route::Streamed(only), Local::Standard),
                _ if typed.eq_ignore_ascii_case("none") || typed == "/dev/null" => return Route::Nowhere,
                _ if name("a", 0) != name("b", 1) => return Route::Pattern(typed),
                _ => (Route::Streamed(None), Local::File(name("", 0).into())),
            };
            if *end == Local::Nothing {
                *end = local;
            } else if *end != local && local != Local::Standard {
                return Route::Pattern(typed);
            }
            route
        };
        if is_first {
            let unused = if choices.pty { Local::Standard } else { Local::Nothing };
            (plan.stdin, plan.stdout, plan.stderr) = (unused.clone(), unused.clone(), unused);
        }
        let routes = [
            route(choices.input.as_ref(), &mut plan.stdin),
            route(choices.output.as_ref(), &mut plan.stdout),
            route(choices.error.as_ref().or(choices.output.as_ref()), &mut plan.stderr),
        ];
        Self { part, step, task_count, routes }
    }

    pub fn targets(&self, node: &Node, task: u32) -> [Option<Target>; 3] {
        let choices = self.part.choices;
        let of_kind = |kind: TargetKind| Target { kind: kind.into(), ..Target::default() };
        if choices.pty {
            return [(); 3].map(|()| (task == 0).then(|| of_kind(TargetKind::Terminal)));
        }
        [0, 1, 2].map(|stream| match self.routes[stream] {
            Route::Nowhere => None,
            Route::Streamed(Some(only)) if only != task => None,
            Route::Streamed(_) if stream == 1 && choices.unbuffered => Some(of_kind(TargetKind::Unbuffered)),
            Route::Streamed(_) => Some(of_kind(TargetKind::Stream)),
            Route::Pattern(pattern) => {
                let place = TaskPlace { step: self.step, node: Some(&node.share.node), node_id: node.id, task };
                let path = Path::new(&choices.work_dir).join(self.part.job.fill(pattern, &place));
                let label = if choices.label && stream > 0 { label(task, self.task_count) } else { String::new() };
                Some(Target { path: path.into_os_string().into_encoded_bytes(), label, ..of_kind(TargetKind::File) })
            }
        })
    }
}
