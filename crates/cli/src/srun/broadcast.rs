//! `--bcast`: running a copy of the program that is made on each node.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::invocation::Invocation;
use crate::common::{Console, Error, Result};
use crate::grant::Claim;
use crate::running_step::Place;
use crate::sbcast::{self, Transfer, libraries};
use crate::tasks::Plan;

/// Copies the program of each part that asks for it, and points `plan` at the copies.
pub fn copy_programs(
    claim: &Claim,
    invocation: &Invocation,
    plan: &mut Plan,
    places: &[Place],
    patience: Duration,
    console: &mut Console,
) -> Result {
    for (position, part) in invocation.parts.iter().enumerate() {
        let Some(typed) = &part.settings.broadcast else { continue };
        if part.settings.has_programs {
            return Err(Error::new("--bcast and --multi-prog are mutually exclusive", "copy each program with sbcast"));
        }
        let mut nodes: Vec<_> = plan.nodes.iter_mut().zip(places).filter(|(node, _)| node.part == position).collect();
        let Some((first, place)) = nodes.first() else { continue };
        let (Some(program), Some(job)) = (first.arguments.first(), &place.part.status) else { continue };
        let source = locate(OsStr::from_bytes(program).as_ref(), &part.request.work_dir);

        let name = if typed.is_empty() || typed.ends_with('/') { "slurm_bcast_%j.%s_%N" } else { "" };
        let destination = |place: &Place| {
            let filled = sbcast::fill(&format!("{typed}{name}"), place, claim.made.step.unwrap_or(0));
            Path::new(&part.request.work_dir).join(filled)
        };
        let mut transfer = Transfer {
            client: &claim.client,
            job: job.id,
            nodes: drover_hostlist::fold(nodes.iter().map(|(_, place)| place.name())),
            force: true,
            preserve_times: false,
            make_folder: false,
            patience,
        };
        transfer.copy(&source, destination, console)?;
        if part.settings.sends_libraries {
            let folder = |place: &Place| PathBuf::from(format!("{}_libs", destination(place).display()));
            let excluded = part.settings.excluded_libraries.as_deref().unwrap_or(libraries::USUAL_FOLDERS);
            transfer.make_folder = true;
            for library in libraries::needed_by(&source, excluded)? {
                transfer.copy(
                    &library,
                    |place| folder(place).join(library.file_name().unwrap_or_default()),
                    console,
                )?;
            }
            nodes.iter_mut().for_each(|(node, place)| search_first(&mut node.environment, &folder(place)));
        }
        nodes.iter_mut().for_each(|(node, place)| node.arguments[0] = destination(place).into_os_string().into_vec());
    }
    Ok(())
}

fn search_first(environment: &mut Vec<Vec<u8>>, folder: &Path) {
    const NAME: &[u8] = b"LD_LIBRARY_PATH=";
    let mut entry = [NAME, folder.as_os_str().as_bytes()].concat();
    if let Some(old) = environment.extract_if(.., |old| old.starts_with(NAME)).last().filter(|old| old != NAME) {
        entry.extend([b":", &old[NAME.len()..]].concat());
    }
    environment.push(entry);
}

/// Where a task would find `program` if it ran here.
fn locate(program: &Path, work_dir: &str) -> PathBuf {
    let path = std::env::var_os("PATH").filter(|_| !program.as_os_str().as_bytes().contains(&b'/'));
    let mut on_path = path.iter().flat_map(std::env::split_paths).map(|folder| folder.join(program));
    on_path.find(|path| path.is_file()).unwrap_or_else(|| Path::new(work_dir).join(program))
}
