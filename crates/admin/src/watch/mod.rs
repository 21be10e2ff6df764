//! Seeing what the cluster and its jobs are doing.

pub mod dashboard;
pub mod doctor;
pub mod efficiency;
pub mod events;
pub mod history;
pub mod logs;
pub mod top;
pub mod wait;
pub mod why;
