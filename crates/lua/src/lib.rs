//! Runs a site's Lua scripts.
