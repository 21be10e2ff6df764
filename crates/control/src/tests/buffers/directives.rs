//! What directives ask for, and how they are refused.

use drover_model::BufferKind::{self, Datawarp, Directory, Lua};
use drover_model::{BufferRequest, Identity, Job, JobRequest};

use super::{GIB, cluster};
use crate::{Caller, script_for_back_end};

fn read(kind: BufferKind, option: &str, script: &str, component: usize) -> Result<Option<Box<BufferRequest>>, String> {
    let caller = Caller { identity: Identity { uid: 7, ..Identity::default() }, ..Caller::default() };
    let request = JobRequest { burst_buffer: option.to_owned(), ..JobRequest::default() };
    cluster(kind, "")
        .view
        .read_buffer(&caller, &request, script.as_bytes(), component)
        .map_err(|failure| failure.detail)
}

#[test]
fn sizes_are_rounded_up_to_the_pools_grain() {
    for (kind, option, script, gib) in [
        (Datawarp, "", "#DW jobdw capacity=1800MB access_mode=striped type=scratch  pool=fast", Some(2)),
        (Datawarp, "", "#!/bin/sh\n\n# note\n#DW jobdw \\\n#DW capacity=3gib pfs=/scratch\r\n", Some(3)),
        (Datawarp, "capacity=1G swap=2", "", Some(3)),
        (Directory, "#DW jobdw capacity='4G'", "", Some(4)),
        (Directory, "", "true\n#DW jobdw capacity=1G", None),
        (Directory, "", "#DWARF\n# DW jobdw\n#BB_LUA", None),
        (Lua, "", "#BB_LUA pool=fast capacity=1K anything", Some(1)),
        (Lua, "", "#BB_LUA", Some(0)),
        (Lua, "", "#DW jobdw capacity=1G", None),
    ] {
        assert_eq!(read(kind, option, script, 0).unwrap().map(|it| it.bytes / GIB), gib, "{option}{script}");
    }
}

#[test]
fn each_component_has_the_directives_of_its_own_section() {
    let script = "#DW jobdw capacity=1G\n#SBATCH hetjob\n#SBATCH hetjob\n#DW jobdw capacity=2G";
    let sizes = [0, 1, 2].map(|component| read(Datawarp, "", script, component).unwrap().map(|it| it.bytes / GIB));
    assert_eq!(sizes, [Some(1), None, Some(2)]);
}

#[test]
fn a_malformed_directive_is_refused_with_its_line() {
    for (kind, line, cause) in [
        (Datawarp, "#DW job capacity=1G", "is not jobdw"),
        (Datawarp, "#DW jobdw capacity=1G", "an earlier line"),
        (Datawarp, "#BB create_persistent name=a", "needs capacity="),
        (Datawarp, "#BB create_persistent name=a capacity=lots", "is not a size"),
        (Datawarp, "#BB create_persistent name=a capacity=99999999P", "is not a size"),
        (Datawarp, "#BB create_persistent name=a capacity=1G pool=slow", "the pools are fast"),
        (Datawarp, "#BB create_persistent name=7 capacity=1G", "begins with a letter"),
        (Directory, "#BB destroy_persistent name=a/../b", "begins with a letter"),
        (Datawarp, "#DW stage_in source=/a", "needs destination="),
        (Datawarp, "#DW stage_in source=/a b destination=/c", "is not key=value"),
        (Datawarp, "#DW stage_in source=/a destination=/c type=tape", "is not file"),
        (Directory, "#DW stage_in source=/a destination=/c", "must be inside a buffer"),
        (Directory, "#DW stage_out source=$DW_JOB_STRIPED/../a destination=/c", "must be inside a buffer"),
        (Directory, "#DW stage_in source=$HOME/a destination=$DW_JOB_STRIPED", "$HOME names none"),
        (Directory, "#DW stage_out source=$DW_JOB_STRIPED destination=~/out", "no shell expands"),
        (Directory, "#DW stage_out source=$DW_JOB_STRIPED destination=/out/$SLURM_JOB_ID", "no shell expands"),
        (Directory, "#BB create_persistent name=a capacity=1G access=striped(MFS=1G)", "is not an access mode"),
        (Directory, "#DW stage_in source=/a destination=$DW_JOB_STRIPED speed=9", "does not know"),
        (Directory, "#BB create_persistent name=a capacity=10G", "holds only 10GiB"),
    ] {
        let refusal = read(kind, "", &format!("#!/bin/sh\n#DW jobdw capacity=1G\n{line}\n"), 0).unwrap_err();
        assert!(
            refusal.starts_with(&format!("line 3 of the script, `{line}`: ")) && refusal.contains(cause),
            "{refusal}"
        );
    }
}

#[test]
fn a_back_end_sees_the_script_with_its_symbols_replaced() {
    let script = "#!/bin/bash\n#SBATCH -n1\n#BB_LUA in=%d/%x.%j.%u 100%% \\\\%j\necho %j\n";
    let buffer = read(Lua, "#BB_LUA first", script, 0).unwrap();
    let [name, user_name, work_dir] = ["a b\n", "ann", "/w"].map(str::to_owned);
    let mut job = Job {
        request: JobRequest { buffer, name, user_name, work_dir, ..Default::default() }.into(),
        ..Job::default()
    };
    job.status.id = 9;
    let written = script_for_back_end(&cluster(Lua, "").view.config().buffers, &job, script.as_bytes());
    let expected = "#!/bin/bash\n#BB_LUA first\n#BB_LUA in=/w/a_b_.9.ann 100% %j\n#SBATCH -n1\necho %j\n";
    assert_eq!(String::from_utf8(written).unwrap(), expected);
}
