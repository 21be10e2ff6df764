//! Drover's own subcommands: `up`, `run`, `join`, `check`, `why` and the rest.
