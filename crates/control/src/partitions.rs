//! Creating, changing and deleting partitions. The changes last until the configuration is read again.

use drover_model::{Code, Failure, Partition};
use drover_wire::command::{Edit, EditPartition};

use crate::{Caller, Control};

impl Control {
    pub(crate) fn edit_partition(&mut self, caller: &Caller, edit: &EditPartition) -> Result<(), Failure> {
        let (name, config) = (&edit.name, self.site.config.clone());
        let mut partitions = self.site.partitions.clone();
        let position = match (edit.edit(), self.site.partition_position(name)) {
            (Edit::Create, Some(_)) => return Err(Code::DuplicatePartition.because("change it with `scontrol update`")),
            (Edit::Create, None) => {
                check_name(name)?;
                partitions.push(Partition { disable_root_jobs: config.disable_root_jobs, ..Partition::named(name) });
                partitions.len() - 1
            }
            (_, Some(position)) => position,
            (_, None) => return Err(Code::InvalidPartition.because(format!("there is no partition {name:?}"))),
        };
        if edit.edit() == Edit::Delete {
            if let Some(job) = self.jobs.unfinished().find(|job| job.partitions().contains(name)) {
                return Err(
                    Code::PartitionInUse.because(format!("job {} is in it; see `squeue -p {name}`", job.label()))
                );
            }
            partitions.remove(position);
        } else {
            let known = config.with_nodes(self.site.nodes[config.nodes.len()..].iter());
            for setting in &edit.settings {
                let edited = known.edit_partition(&mut partitions[position], &setting.key, &setting.value);
                edited.map_err(|fault| Code::InvalidConfiguration.because(fault))?;
            }
            if partitions[position].is_default {
                partitions.iter_mut().for_each(|partition| partition.is_default = partition.name == *name);
            }
        }
        self.log(format!("uid {} changed partition {name}", caller.identity.uid));
        self.out.changes.partitions = Some(Some(partitions.clone()));
        self.edited_partitions = Some(partitions);
        self.adopt(config);
        Ok(())
    }
}

fn check_name(name: &str) -> Result<(), Failure> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
    if name.is_empty() || name.len() > 255 || !name.chars().all(is_plain) || name.eq_ignore_ascii_case("default") {
        return Err(Code::InvalidPartition.because("a name has letters, digits, '_', '-' and '.', and is not DEFAULT"));
    }
    Ok(())
}
