//! A Lua state with nothing taken out.

/// It has the `debug` library and loads C modules, as sites' scripts expect. Either can corrupt the process, so the
/// process must do nothing but run the script.
pub fn unrestricted_state() -> mlua::Lua {
    // SAFETY: the script is the site's own code, trusted as a shared library would be.
    unsafe { mlua::Lua::unsafe_new() }
}
