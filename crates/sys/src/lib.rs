//! The system calls that Drover needs, behind safe functions. All `unsafe` code lives here.
