//! The syntax: files into lines, lines into pairs, and values into numbers and lists.

pub mod include;
pub mod line;
pub mod value;
