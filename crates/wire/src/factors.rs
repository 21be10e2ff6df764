//! The arithmetic of a priority's factors.

use crate::command::{Factors, TresAmount};

impl Factors {
    /// The points that each factor is worth.
    pub fn weighted(&self, weights: &Self) -> Self {
        let weigh = |(own, weight): (&TresAmount, &TresAmount)| TresAmount {
            amount: own.amount * weight.amount,
            ..own.clone()
        };
        Self {
            age: self.age * weights.age,
            association: self.association * weights.association,
            fair_share: self.fair_share * weights.fair_share,
            job_size: self.job_size * weights.job_size,
            partition: self.partition * weights.partition,
            qos: self.qos * weights.qos,
            tres: self.tres.iter().zip(&weights.tres).map(weigh).collect(),
        }
    }

    /// Each with its name in words, and the resources as one.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, f64)> + use<> {
        [
            ("age", self.age),
            ("association", self.association),
            ("fair share", self.fair_share),
            ("job size", self.job_size),
            ("partition", self.partition),
            ("QOS", self.qos),
            ("resources", self.tres.iter().map(|tres| tres.amount).sum()),
        ]
        .into_iter()
    }
}
