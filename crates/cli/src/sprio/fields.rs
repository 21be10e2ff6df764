//! sprio's columns.

use drover_wire::command::{Factors, JobPriority};

use crate::table::{Catalogue, Cell, Field};

/// A job, or else the line of weights.
pub struct Row<'a> {
    job: Option<&'a JobPriority>,
    weights: &'a Factors,
    points: Factors,
    cluster: &'a str,
}

impl<'a> Row<'a> {
    pub fn new(job: Option<&'a JobPriority>, weights: &'a Factors, cluster: &'a str) -> Self {
        let points = job.and_then(|job| job.factors.as_ref()).map(|factors| factors.weighted(weights));
        Self { job, weights, points: points.unwrap_or_default(), cluster }
    }

    /// Blank on the line of weights.
    fn of_job(&self, read: impl Fn(&'a JobPriority) -> Cell<'a>) -> Cell<'a> {
        self.job.map_or(Cell::text(""), read)
    }

    fn points(&self, pick: fn(&Factors) -> f64) -> Cell<'a> {
        Cell::Number(pick(if self.job.is_some() { &self.points } else { self.weights }).round_ties_even() as i64)
    }

    fn factor(&self, pick: fn(&Factors) -> f64) -> Cell<'a> {
        match self.job.and_then(|job| job.factors.as_ref()).map(pick) {
            Some(factor) => Cell::ranked((factor * 1e7) as i64, format!("{factor:.7}")),
            None => self.points(pick),
        }
    }

    fn tres(&self, of_job: Option<&Factors>, decimals: usize) -> Cell<'a> {
        let (factors, decimals) = of_job.filter(|_| self.job.is_some()).map_or((self.weights, 0), |it| (it, decimals));
        let counted = factors.tres.iter().filter(|tres| tres.amount != 0.0);
        let words: Vec<_> = counted.clone().map(|tres| format!("{}={:.decimals$}", tres.name, tres.amount)).collect();
        match self.job {
            None => Cell::or_null(words.join(",")),
            Some(_) => Cell::ranked((counted.map(|tres| tres.amount).sum::<f64>() * 1e7) as i64, words.join(",")),
        }
    }
}

type Value = for<'a> fn(&Row<'a>) -> Cell<'a>;

const fn field(letter: char, name: &'static str, header: &'static str, value: Value) -> Field<Value> {
    Field { letter, name, header, value }
}

pub const FIELDS: Catalogue<Value> = Catalogue { noun: "job", groups: &[COLUMNS], separator: |_| "|" };

#[rustfmt::skip]
const COLUMNS: &[Field<Value>] = &[
    field('i', "JobId", "JOBID", |row| row.job.map_or(Cell::text("Weights"), |job| Cell::number(job.id))),
    field('r', "PartitionName", "PARTITION", |row| row.of_job(|job| Cell::text(&job.partition))),
    field('u', "UserName", "USER", |row| row.of_job(|job| Cell::text(&job.user))),
    field('o', "Account", "ACCOUNT", |row| row.of_job(|job| Cell::or_null(&job.account))),
    field('n', "QOSName", "QOSNAME", |row| row.of_job(|job| Cell::or_null(&job.qos))),
    field('c', "Cluster", "CLUSTER", |row| row.of_job(|_| Cell::text(row.cluster))),
    field('Y', "Priority", "PRIORITY", |row| row.of_job(|job| Cell::number(job.priority))),
    field('y', "NormPriority", "PRIORITY", |row| row.of_job(|job| Cell::Fraction { rank: job.priority.into(), of_u32: job.priority })),
    field('S', "Site", "SITE", |row| Cell::number(row.job.map_or(1, |job| job.site_factor))),
    field('N', "Nice", "NICE", |row| row.of_job(|job| Cell::number(job.nice))),
    field('A', "Age", "AGE", |row| row.points(|it| it.age)),
    field('a', "NormAge", "AGE", |row| row.factor(|it| it.age)),
    field('B', "Assoc", "ASSOC", |row| row.points(|it| it.association)),
    field('b', "NormAssoc", "ASSOC", |row| row.factor(|it| it.association)),
    field('F', "FairShare", "FAIRSHARE", |row| row.points(|it| it.fair_share)),
    field('f', "NormFairShare", "FAIRSHARE", |row| row.factor(|it| it.fair_share)),
    field('J', "JobSize", "JOBSIZE", |row| row.points(|it| it.job_size)),
    field('j', "NormJobSize", "JOBSIZE", |row| row.factor(|it| it.job_size)),
    field('P', "Partition", "PARTITION", |row| row.points(|it| it.partition)),
    field('p', "NormPartition", "PARTITION", |row| row.factor(|it| it.partition)),
    field('Q', "QOS", "QOS", |row| row.points(|it| it.qos)),
    field('q', "NormQOS", "QOS", |row| row.factor(|it| it.qos)),
    field('T', "TRES", "TRES", |row| row.tres(Some(&row.points), 0)),
    field('t', "NormTRES", "TRES", |row| row.tres(row.job.and_then(|job| job.factors.as_ref()), 2)),
];
