//! Usage by the size of jobs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use drover_model::ROOT;
use drover_wire::command::UsageGroup;

use super::Material;
use super::conditions::Key;
use super::sheet::{Sheet, row};
use super::usage::{by, used};

pub fn by_account(material: &Material) -> Sheet {
    sizes(material, "Job Sizes", "Cluster,Account%9", "Account", |group| material.shown_account(&group.account))
}

pub fn by_wckey(material: &Material) -> Sheet {
    sizes(material, "Job Sizes by Wckey", "Cluster,Wckey%9", "WCKey", |group| group.wckey.clone())
}

pub fn by_account_and_wckey(material: &Material) -> Sheet {
    let label = |group: &UsageGroup| format!("{}:{}", material.shown_account(&group.account), group.wckey);
    sizes(material, "Job Sizes", "Cluster,Account%20", "Account", label)
}

impl Material<'_> {
    /// The account under which a job counts: one of those asked for, or of their children, or of the root's.
    fn shown_account(&self, account: &str) -> String {
        if self.conditions.has(Key::FlatView) {
            return account.to_owned();
        }
        let own = self.accounts.association_of_account(account).into_iter();
        let lineage: Vec<_> = own.flat_map(|own| self.accounts.lineage(own.id)).map(|it| it.account.as_str()).collect();
        let is_chosen = |name: &&str| self.conditions.list(Key::Accounts).any(|it| it.eq_ignore_ascii_case(name));
        let position = match lineage.iter().position(is_chosen) {
            Some(position) if !self.conditions.has(Key::AccountAsParent) => position,
            chosen => chosen.or(lineage.iter().position(|name| *name == ROOT)).unwrap_or_default().saturating_sub(1),
        };
        lineage.get(position).unwrap_or(&account).to_string()
    }

    fn size_ranges(&self) -> Vec<(String, RangeInclusive<u32>)> {
        let Some(bounds) = &self.conditions.grouping else {
            let sizes: BTreeSet<u32> = self.chosen_groups().map(|group| group.cpus).collect();
            return sizes.into_iter().map(|size| (format!("{size} CPUs"), size..=size)).collect();
        };
        let starts: Vec<u32> = bounds.iter().copied().chain([0]).collect::<BTreeSet<_>>().into_iter().collect();
        let range = |(position, &start): (usize, &u32)| match starts.get(position + 1) {
            Some(next) => (format!("{start}-{} CPUs", next - 1), start..=next - 1),
            None => (format!(">= {start} CPUs"), start..=u32::MAX),
        };
        starts.iter().enumerate().map(range).collect()
    }
}

fn sizes(
    material: &Material,
    title: &str,
    format: &'static str,
    heading: &'static str,
    label: impl Fn(&UsageGroup) -> String,
) -> Sheet {
    const SHARE: &str = "% of cluster";
    let (ranges, tres) = (material.size_ranges(), material.tres.first().map_or("cpu", String::as_str));
    let counts_jobs = material.conditions.has(Key::PrintJobCount);
    let total = used(&material.chosen_groups().collect::<Vec<_>>(), tres);
    let rows = by(material.chosen_groups(), label).into_iter().map(|(label, groups)| {
        let share = 100.0 * used(&groups, tres) as f64 / total.max(1) as f64;
        let mut row = row([(heading, label), (SHARE, format!("{share:.2}%"))]);
        for (title, range) in &ranges {
            let sized: Vec<_> = groups.iter().copied().filter(|group| range.contains(&group.cpus)).collect();
            let jobs: u64 = sized.iter().map(|group| group.jobs).sum();
            row.push((
                title.clone().into(),
                if counts_jobs { jobs.to_string() } else { material.time(used(&sized, tres), total) },
            ));
        }
        row
    });
    let mut sheet = material.sheet(title, true, [format; 2], rows.collect());
    let time = format!("Time reported in {}", material.options.unit.name);
    sheet.subtitle = if counts_jobs { "Units are in number of jobs ran".to_owned() } else { time };
    sheet.extra = ranges.into_iter().map(|(title, _)| (title, 13)).chain([(SHARE.to_owned(), 12)]).collect();
    sheet
}
