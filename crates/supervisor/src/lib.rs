//! Starts a job's processes, watches them and records how they ended.
