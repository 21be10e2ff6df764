//! Text that a user gives to a shell.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use drover_wire::ClusterDir;

/// What to type in order to run `subcommand` on the cluster in `dir`, from here.
pub fn hint(dir: &ClusterDir, subcommand: &str) -> String {
    let shown = |word: &OsStr| String::from_utf8_lossy(&quoted(word)).into_owned();
    let program = std::env::args_os().next().map_or_else(|| "drover".into(), PathBuf::from);
    let default = ClusterDir::from_environment().or_else(|| ClusterDir::of_user(std::env::home_dir));
    let place =
        if default.as_ref() == Some(dir) { String::new() } else { format!(" --dir {}", shown(dir.root().as_os_str())) };
    format!("{} {subcommand}{place}", shown(program.as_os_str()))
}

pub fn quoted(word: &OsStr) -> Vec<u8> {
    let bytes = word.as_bytes();
    if !bytes.is_empty() && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+".contains(byte)) {
        return bytes.to_vec();
    }
    let pieces: Vec<&[u8]> = bytes.split(|byte| *byte == b'\'').collect();
    [b"'", &pieces.join(&b"'\\''"[..])[..], b"'"].concat()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_back_what_was_quoted() {
        for word in [&b"/plain/path"[..], b"", b"two words", b"it's", b"$(echo no) `echo no` \\ \"", b"line\nbreak\xFF"]
        {
            let script = [b"printf '<%s>' ", &quoted(OsStr::from_bytes(word))[..]].concat();
            let output = Command::new("sh").arg("-c").arg(OsStr::from_bytes(&script)).output().unwrap();
            assert_eq!(output.stdout, [b"<", word, b">"].concat());
        }
    }
}
