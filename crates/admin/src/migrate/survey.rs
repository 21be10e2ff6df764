//! What Slurm is like, and what will differ under Drover.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use drover_config::{Config, Verdict};
use drover_model::{JobId, SLURM_RELEASE};
use serde_json::json;

use super::Move;
use super::slurm::is_unset;

/// Those of Slurm's own that every cluster tracks.
const USUAL_TRES: [&str; 8] = ["cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"];

pub struct Facts {
    pub cluster: String,
    pub next_job: JobId,
    /// It has a slurmdbd.
    pub keeps_accounts: bool,
    pub keeps_environments: bool,
}

impl Move<'_> {
    pub(super) fn survey(&mut self) -> Result<Facts> {
        let text = self.slurm.text("scontrol", &["show", "config"]);
        let text =
            text.context("Slurm does not answer; --slurm-conf names its slurm.conf, --slurm-bin its commands")?;
        let lines = text.lines().filter_map(|line| line.split_once('=')).map(|(key, value)| (key.trim(), value.trim()));
        let settings: BTreeMap<_, _> = lines.filter(|(_, value)| !is_unset(value)).collect();
        let setting = |key: &str| settings.get(key).copied().unwrap_or_default();
        let (cluster, version) = (setting("ClusterName"), setting("SLURM_VERSION"));
        let facts = Facts {
            cluster: cluster.to_owned(),
            next_job: setting("NEXT_JOB_ID").parse().unwrap_or_default(),
            keeps_accounts: setting("AccountingStorageType").ends_with("slurmdbd"),
            keeps_environments: setting("AccountingStoreFlags").contains("job_env"),
        };
        ensure!(!cluster.is_empty(), "`scontrol show config` names no cluster; is --slurm-bin right?");
        let source = json!({ "cluster": cluster, "version": version });
        self.report.state("slurm", source, format_args!("From Slurm {version}, cluster {cluster}."));

        if version.get(..5) != SLURM_RELEASE.get(..5) {
            let sentence = "The commands are those of another release (`drover editions` has older rules for steps)";
            self.report.differs(sentence, SLURM_RELEASE);
        }
        if !facts.keeps_accounts {
            self.report.differs("Slurm has no slurmdbd, and so none of these", "accounts, usage, history");
        } else if !facts.keeps_environments {
            let sentence = "Slurm does not show what environment a waiting job has, so it gets its user's login \
                            environment; AccountingStoreFlags lacks";
            self.report.differs(sentence, "job_env");
        }
        self.compare_hardware(cluster, setting("AccountingStorageTRES"))?;
        self.judge_settings(Path::new(setting("SLURM_CONF")));
        self.list_what_stays()?;
        Ok(facts)
    }

    fn compare_hardware(&mut self, cluster: &str, tracked: &str) -> Result<()> {
        let ours = self.client.nodes()?;
        if !ours.site.cluster.eq_ignore_ascii_case(cluster) {
            self.report.differs("The cluster has another name", &ours.site.cluster);
        }
        let is_tracked = |name: &&str| ours.site.tracked_tres.iter().any(|own| own.eq_ignore_ascii_case(name));
        for name in
            tracked.split(',').filter(|name| !name.is_empty() && !USUAL_TRES.contains(name) && !is_tracked(name))
        {
            self.report.differs("Drover's AccountingStorageTRES lacks", name);
        }
        let nodes = ours.nodes.iter().filter_map(|node| Some(node.spec.as_ref()?.name.as_str())).collect();
        let partitions = ours.partitions.iter().filter_map(|it| Some(it.partition.as_ref()?.name.as_str())).collect();
        let kinds: [(_, _, BTreeSet<_>); 2] = [("nodes", "%N", nodes), ("partitions", "%R", partitions)];
        for (kind, format, known) in kinds {
            let listed = self.slurm.text("sinfo", &["--all", "--noheader", "--Node", "--format", format])?;
            for name in listed.split_whitespace().collect::<BTreeSet<_>>().difference(&known) {
                self.report.differs(format_args!("Drover's slurm.conf lacks these {kind}"), name);
            }
        }
        let out = self.slurm.text("sinfo", &["--all", "--noheader", "--states=down,drain", "--format=%N"])?;
        for nodes in out.split_whitespace() {
            self.report.differs("Down or drained in Slurm, which Drover is not told", nodes);
        }
        Ok(())
    }

    fn judge_settings(&mut self, file: &Path) {
        let config = Config::load(file).or_else(|errors| {
            self.report.differs("Drover cannot start on Slurm's file as it is; run `drover check` on", file.display());
            errors.rest.map(|rest| *rest).ok_or(())
        });
        let findings = config.iter().flat_map(Config::findings);
        let unsupported = findings.filter_map(|finding| match finding.verdict {
            Verdict::NotSupported(consequence) => Some((consequence, &finding.key)),
            Verdict::Honoured | Verdict::NotNeeded(_) => None,
        });
        for (consequence, key) in unsupported.collect::<BTreeSet<_>>() {
            self.report.differs(format_args!("Not supported ({consequence})"), key);
        }
    }

    fn list_what_stays(&mut self) -> Result<()> {
        self.slurm.squeue("RUNNING,SUSPENDED,CONFIGURING,COMPLETING", &["JobArrayID"], |row| {
            let sentence = "Jobs that run stay with Slurm; migrate again when they have ended";
            self.report.differs(sentence, row.raw("JobArrayID").trim());
            Ok(())
        })?;
        // strigger fails if there are none.
        let triggers = self.slurm.text("strigger", &["--get", "--noheader"]).unwrap_or_default();
        for id in triggers.lines().filter_map(|line| line.split_whitespace().next()) {
            self.report.differs("Triggers are not brought; set them again with strigger", id);
        }
        Ok(())
    }
}
