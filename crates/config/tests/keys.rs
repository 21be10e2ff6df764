//! Cluster-wide keys: their verdicts, their values, and mistakes in them.

use drover_config::{Config, Verdict};

#[test]
fn verdicts_follow_the_value() {
    for (text, expected) in [
        ("killwait=5", "KillWait honoured"),
        ("KillWait=5\nKillWait=6", "KillWait needless, KillWait honoured"),
        ("AuthType=auth/munge CacheGroups=1", "AuthType needless, CacheGroups needless"),
        ("Prolog=/a\nProlog=b\nEpilog=", "Prolog honoured, Prolog missing, Epilog needless"),
        ("TaskPlugin=task/cray_aries,task/cgroup", "TaskPlugin missing"),
        ("TaskPlugin=task/none", "TaskPlugin needless"),
        ("SchedulerType=sched/wiki2", "SchedulerType missing"),
        ("SchedulerType=sched/builtin", "SchedulerType honoured"),
        ("MaxNodeCount=9\nPartitionName=p Nodes=n1", "MaxNodeCount honoured, PartitionName honoured, Nodes honoured"),
        ("SlurmctldHost=a\nSlurmctldHost=b", "SlurmctldHost honoured, SlurmctldHost missing"),
        ("SchedulerParameters=KILL_invalid_depend", "SchedulerParameters=kill_invalid_depend honoured"),
        (
            "SchedulerParameters=defer,bf_busy_nodes",
            "SchedulerParameters=defer needless, SchedulerParameters=bf_busy_nodes missing",
        ),
        ("SchedulerParameters=novel=0", "SchedulerParameters=novel needless"),
        ("PartitionName=p Shared=FORCE:1", "PartitionName honoured, Shared honoured"),
        ("PartitionName=p Shared=YES", "PartitionName honoured, Shared missing"),
        ("NodeName=n CPUs=3 Sockets=2", "NodeName honoured, Sockets honoured, CPUs missing"),
    ] {
        let config = Config::parse(text).expect(text);
        let verdicts = config.findings().iter().map(|finding| match finding.verdict {
            Verdict::Honoured => format!("{} honoured", finding.key),
            Verdict::NotNeeded(_) => format!("{} needless", finding.key),
            Verdict::NotSupported(_) => format!("{} missing", finding.key),
        });
        assert_eq!(verdicts.collect::<Vec<_>>().join(", "), expected);
    }
}

#[test]
fn settings_read_as_slurm_shows_them() {
    for (text, key, expected) in [
        ("", "DefMemPerNode", "UNLIMITED"),
        ("", "MaxArraySize", "1001"),
        ("", "SelectTypeParameters", "CR_CORE_MEMORY"),
        ("DefMemPerCPU=100", "DefMemPerCPU", "100"),
        ("SchedulerType=sched/builtin", "SchedulerType", "sched/builtin"),
        ("KillWait=2", "KillWait", "2 sec"),
        ("MaxJobCount=10k", "MaxJobCount", "10240"),
        ("waittime=30", "WaitTime", "30 sec"),
        ("PriorityMaxAge=14-0", "PriorityMaxAge", "14-00:00:00"),
        ("PriorityDecayHalfLife=1-0", "PriorityDecayHalfLife", "1-00:00:00"),
        ("EnforcePartLimits=yes", "EnforcePartLimits", "ANY"),
        ("Licenses=a*2;b", "Licenses", "a:2,b:1"),
        ("ControlAddr=10.0.0.1\nControlMachine=head", "SlurmctldHost[0]", "head(10.0.0.1)"),
        ("SelectTypeParameters=CR_LLN,cr_cpu", "SelectTypeParameters", "CR_CPU,CR_LLN"),
        ("SelectTypeParameters=CR_Memory\nSelectType=select/linear", "SelectTypeParameters", "CR_MEMORY"),
        (
            "AccountingStorageTRES=CPU,gres/gpu",
            "AccountingStorageTRES",
            "cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu",
        ),
    ] {
        let settings = Config::parse(text).expect(text).settings();
        assert_eq!(
            settings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str()),
            Some(expected),
            "{text}"
        );
    }
}

#[test]
fn settings_show_no_password() {
    let config =
        Config::parse("AccountingStoragePass=hush JobCompPass=hush DefaultStoragePass=hush").expect("no mistakes");
    assert!(config.settings().iter().all(|(_, value)| value != "hush"));
}

#[test]
fn limits_are_named_or_excepted() {
    for (text, expected) in [
        ("PropagateResourceLimits=NONE", ""),
        ("PropagateResourceLimits=stack,CORE", "CORE STACK"),
        ("PropagateResourceLimitsExcept=MEMLOCK,AS", "CORE CPU DATA FSIZE NOFILE NPROC RSS STACK"),
    ] {
        assert_eq!(Config::parse(text).expect(text).propagated_limits.join(" "), expected);
    }
}

#[test]
fn a_mistake_has_its_line_and_its_remedy() {
    for (text, line, expected) in [
        ("\nKilWait=3", 2, "\"KilWait\" is not a known key; the nearest is KillWait"),
        ("NodeName=n \\\n RealMemroy=5", 2, "not a known node key; the nearest is RealMemory"),
        ("NodeName=n\nRealMemory=5", 2, "RealMemory must follow NodeName="),
        ("NodeNme=n CPUs=2 RealMemory=5", 1, "the nearest is NodeName"),
        ("NodeName=n RealMemory=64G", 1, "RealMemory: \"64G\" is not a whole number of megabytes"),
        ("SelectTypeParameters=CR_Core_Memroy", 1, "the nearest is CR_Core_Memory"),
        ("PartitionName=p State=DWN", 1, "the nearest is DOWN"),
        ("ReturnToService=3", 1, "from 0 to 2"),
        ("NodeName=n[1-2]\nNodeName=n2", 2, "n2 is already declared at slurm.conf:1"),
        ("NodeName=n[1-3] NodeAddr=a,b", 1, "NodeAddr has 2 names for 3 nodes"),
        ("NodeName=n[3-1]", 1, "runs backwards"),
        ("NodeName=../n", 1, "cannot name a node"),
        ("NodeName=n Sockets=9999 CoresPerSocket=9999", 1, "more than the limit"),
        ("NodeName=node1\nPartitionName=p Nodes=nod1", 2, "the nearest is node1"),
        ("NodeName=n Reason=two words", 1, "\"words\" is not Key=value"),
        ("NodeName=n Reason=\"fan #2\"", 1, "the quote after Reason= is not closed"),
    ] {
        let mistakes = Config::parse(text).expect_err(text).mistakes;
        assert!(matches!(&mistakes[..], [m] if m.place.line == line && m.message.contains(expected)), "{mistakes:?}");
    }
}

#[test]
fn mistakes_are_reported_together_in_order() {
    let errors = Config::parse("PartitionName=p MaxTime=x\nNodeName=n CPUs=x\nKillWait=x").expect_err("three mistakes");
    assert_eq!(errors.mistakes.iter().map(|mistake| mistake.place.line).collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn a_database_is_named_as_libpq_names_it_and_its_password_never_shows() {
    for (line, expected) in [
        ("StateStore=postgres://u:sesame@db/site", "postgres://db:5432/site"),
        (
            "KillWait=9 statestore=\"postgresql://u:ses%40ame@a:1,[::1]/s?sslmode=require\" MinJobAge=9",
            "postgres://a:1,[::1]:5432/s",
        ),
        ("StateStore=postgres:///site?host=/run/pg&password=sesame", "postgres://%2Frun%2Fpg:5432/site"),
        ("StateStore=postgres://u:sesame#1@db/site", "a port is a number"),
        ("StateStore=postgres://u:open sesame@db/site", "a space in the URL"),
        ("StateStore=postgres://u:open sesame=@db/site", "a space in the URL"),
        ("StateStore=postgres://u@db/site?password=open sesame&sslmode=require", "a space in the URL"),
        ("StateStore=postgres://u@db/site?password=open sesame=1", "a space in the URL"),
        ("StateStore=postgres://u:open \\\n sesame=1@db/site", "a space in the URL"),
        ("StateStore=\"postgres://u:open sesame@db/site\"", "postgres://db:5432/site"),
        ("StateStore postgres://u:sesame@db/site", "is not StateStore=URL"),
        ("StateStore=postgres://u:1/sesame@db/site", "with %XX"),
        ("StateStore=mysql://u:sesame@db/site", "write postgres://"),
        ("StateStore=postgres://u:sesame@db", "needs a host and a database"),
        ("StateStore=postgres://db/site?sesame=1", "the only options"),
        ("StateStore=postgres://db/site?sslmode=verify-full", "needs sslrootcert"),
        ("StateStore=postgres://db/site?sslmode=prefer&sslrootcert=/ca", "would not use sslrootcert"),
    ] {
        let shown = match drover_config::Config::parse(line) {
            Ok(config) => {
                let sent = String::from_utf8(config.files().remove(0).1).unwrap();
                let copy = drover_config::Config::parse(&sent).unwrap();
                assert_eq!((copy.kill_wait, copy.min_job_age), (config.kill_wait, config.min_job_age));
                format!("{:?} {config:?} {sent}", config.settings())
            }
            Err(errors) => errors.to_string(),
        };
        assert!(shown.contains(expected) && !shown.contains("sesame") && !shown.contains("ses@ame"), "{line}: {shown}");
    }
}

#[test]
fn standbys_need_a_database() {
    for (text, has_standbys) in [
        ("SlurmctldHost=a\nSlurmctldHost=b(10.0.0.2)", false),
        ("SlurmctldHost=a\nSlurmctldHost=b(10.0.0.2)\nStateStore=postgres://db/site", true),
        ("StateStore=postgres://db/site\nBackupAddr=10.0.0.2\nBackupController=b\nControlMachine=a", true),
    ] {
        let config = drover_config::Config::parse(text).unwrap();
        assert_eq!((config.has_standbys(), &config.controllers[1].address[..]), (has_standbys, "10.0.0.2"), "{text}");
    }
}
