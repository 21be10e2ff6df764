//! The variables that make `mpirun` start its daemons with `srun`.

use crate::JobRequest;

const EXTERNAL: &str = "--external-launcher";
/// For each launcher. Whoever sets its first variable has taken it in hand, and gets none of them.
const LAUNCHERS: [&[(&str, &str)]; 4] = [
    &[("HYDRA_BOOTSTRAP", "slurm"), ("HYDRA_LAUNCHER_EXTRA_ARGS", EXTERNAL)],
    &[("I_MPI_HYDRA_BOOTSTRAP", "slurm"), ("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", EXTERNAL)],
    &[("OMPI_MCA_plm_slurm_args", EXTERNAL)],
    &[("PRTE_MCA_plm_slurm_args", EXTERNAL)],
];

impl JobRequest {
    /// Records what matters of the submitter's environment, in which `value` looks a name up.
    pub fn note_environment<T: AsRef<[u8]>>(&mut self, value: impl Fn(&str) -> Option<T>) {
        self.submitted_from_job = value("SLURM_JOB_ID").is_some();
        let differs = |(name, ours): &&(&str, &str)| value(name).is_some_and(|it| it.as_ref() != ours.as_bytes());
        self.own_launcher_variables =
            LAUNCHERS.into_iter().flatten().filter(differs).map(|it| it.0.to_owned()).collect();
    }

    /// The names and values that the job gets.
    pub fn launcher_variables(&self) -> impl Iterator<Item = &(&str, &str)> {
        let is_own = |name: &str| self.own_launcher_variables.iter().any(|own| own == name);
        LAUNCHERS.into_iter().filter(move |all| !is_own(all[0].0)).flatten().filter(move |(name, _)| !is_own(name))
    }
}
