use super::{assert_refused, request, submit};
use crate::sbatch::directives::hidden_end;

#[test]
fn directives_mean_what_options_mean() {
    for (directives, options) in [
        ("#SBATCH -J a --time=5\n#SBATCH --partition long\n#SBATCH -n2", "-Ja -t5 -plong -n2"),
        ("\n  # note\n#SBATCH -t5\ntrue\n#SBATCH -t6", "-t5"),
        ("##SBATCH -t5\n# SBATCH -t5\n #SBATCH -t5\n#sbatch -t5", ""),
        ("#SBATCH -t5\n#SBATCH\t--time 6 # -t7", "-t6"),
        ("#SBATCH -J\n#SBATCH next", "-Jnext"),
        ("#SLURM -t5", "-t5"),
        ("#PBS -N p -q long -l nodes=2:ppn=3,walltime=10:00,mem=1gb -V", "-Jp -plong -N2 -n6 -t10 --mem=1G"),
        ("#PBS -l nodes=n1+n2 -m abe -h", "-N2 -wn[1-2] --mail-type=BEGIN,END,FAIL -H"),
        ("#PBS -l select=2:ncpus=4:mpiprocs=2", "-N2 --mincpus=4 --ntasks-per-node=2 -c2"),
        ("#PBS -W depend=afterok:7 -t 1-3", "-dafterok:7 -a1-3"),
        ("#BSUB -J b -n 2,4 -x -m \"n1 n2\" -M 2048\n#SBATCH -J s", "-Jb -n4 --exclusive -wn[1-2] --mem-per-cpu=2"),
        ("#PBS -Y\n#SBATCH --ignore-pbs", ""),
    ] {
        assert_eq!(request("", directives), request(options, ""), "{directives}");
    }
}

#[test]
fn quotes_group_and_nothing_is_expanded() {
    for (value, expected) in [
        ("\"two words\" # more", "two words"),
        ("'$HOME #1'", "$HOME #1"),
        ("a\\#b#c", "a#b"),
        ("\"it's\"", "it's"),
        ("f_(1)", "f_(1)"),
        ("''", ""),
    ] {
        assert_eq!(request("", &format!("#SBATCH --comment {value}")).comment, expected);
    }
}

#[test]
fn the_command_line_beats_the_environment_which_beats_the_script() {
    for (line, directives, options) in [
        ("SBATCH_TIMELIMIT=8", "#SBATCH -t5 -Ja", "-t8 -Ja"),
        ("SBATCH_TIMELIMIT=8 -t9", "#SBATCH -t5", "-t9"),
        ("SBATCH_MEM_PER_CPU=5", "#SBATCH --mem=1G", "--mem=1G"),
        ("SBATCH_IGNORE_PBS=1", "#PBS -N p", ""),
        ("--requeue", "#SBATCH --no-requeue", "--requeue"),
    ] {
        assert_eq!(request(line, directives), request(options, ""), "{line}");
    }
}

#[test]
fn a_bad_directive_is_refused_with_its_line() {
    for (directive, code, phrase, explanation) in [
        ("#SBATCH -J two words", 255, "Invalid directive found in batch script: words", "line 2"),
        ("#SBATCH --ntask_per_node=1", 255, "unrecognized option", "--ntasks-per-node?"),
        ("#SBATCH -t 1h", 255, "Invalid --time specification", "line 2"),
        ("#SBATCH -J", 255, "requires an argument", "line 2"),
        ("#SBATCH -J \"a b", 1, "Unmatched `\"`", "line 2"),
        ("#SBATCH \u{2013}time=5", 255, "Invalid directive", "typographic dash (U+2013)"),
        ("#SBATCH\u{a0}-t5", 255, "Invalid directive", "space (U+00A0)"),
        ("#SBATCH -J \u{201c}a b\u{201d}", 255, "Invalid directive", "typographic quote"),
        ("#SBATCH --mcs-label=1", 1, "--mcs-label is not supported", "line 2"),
        ("#BSUB -R x", 1, "invalid option -- 'R'", "--ignore-pbs"),
    ] {
        assert_refused(submit("", format!("#!/bin/sh\n{directive}\n")), code, phrase, explanation);
    }
}

#[test]
fn a_line_that_only_looks_blank_is_pointed_out() {
    for (lines, warns) in [
        ("\u{a0}\n#SBATCH -t5", true),
        ("\u{feff}#SBATCH -t5", true),
        ("\u{a0}\ntrue", false),
        ("true\n#SBATCH -t5", false),
    ] {
        assert_eq!(hidden_end(format!("#!/bin/sh\n{lines}").as_bytes()).is_some(), warns, "{lines}");
    }
}

#[test]
fn a_file_that_is_no_script_is_refused_with_the_cause() {
    let oversized = [b"#!/bin/sh\n", &vec![b'#'; 16 << 20][..]].concat();
    for (script, phrase, explanation) in [
        (&b""[..], "Batch script is empty", ""),
        (b" \n", "only whitespace", ""),
        (b"echo hi\n", "does not look like a batch script", "#!/bin/sh"),
        (b"\n#!/bin/sh\n", "does not look like a batch script", "blank space"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "does not look like a batch script", "byte-order mark"),
        (b"\xff\xfe#\0!\0", "does not look like a batch script", "UTF-16"),
        (b"\x7fELF\0", "does not look like a batch script", "binary"),
        (b"#!/bin/sh\n\0", "NULL character", "line 2"),
        (b"#!/bin/sh\ntrue\r\n", "DOS line breaks", "line 2"),
        (b"#!/bin/sh\rtrue\r", "Mac line breaks", ""),
        (&oversized, "too large", "16 MiB"),
    ] {
        assert_refused(submit("", script), 1, phrase, explanation);
    }
}

#[test]
fn components_keep_their_shapes_and_carry_the_rest_over() {
    let script = "#!/bin/sh\n#SBATCH -n1 -t5 -pa --mem=10\n#SBATCH hetjob\n#SBATCH -n2 --mem-per-cpu=3\n";
    let submit = super::submission("-J x -c2 : -n3 :", script).unwrap();
    let described = submit.job.iter().chain(&submit.components).map(|job| {
        let shape = job.shape();
        (
            job.name.as_str(),
            job.time_limit,
            job.partitions.len(),
            shape.tasks,
            shape.cpus_per_task,
            shape.memory.map(|it| it.mib),
        )
    });
    let expected = [
        ("x", Some(5), 1, Some(1), Some(2), Some(10)),
        ("x", Some(5), 0, Some(3), None, Some(3)),
        ("x", Some(5), 0, None, None, None),
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected);
}
