//! Recognising a Slurm daemon or command that has dialled this port. Nothing that it says is acted on.
//!
//! What Slurm 22.05 was seen to send first: a 4-byte length, then 2 bytes each of version, flags and kind of message.

use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

const HEADER_BYTES: usize = 10;
const TLS_HANDSHAKE: u8 = 0x16;
const PATIENCE: Duration = Duration::from_secs(2);
/// The first byte of the version. It grows by one with each release, and the second byte is 0.
const VERSIONS: std::ops::RangeInclusive<u8> = 20..=80;
const VERSION_22_05: u8 = 38;
const REGISTRATION: u16 = 1002;
const SUBMISSION: u16 = 4003;

/// Says what is there, if it is Slurm. It consumes nothing.
pub async fn recognise(stream: &TcpStream) -> Option<String> {
    let peek = async {
        let mut header = [0; HEADER_BYTES];
        loop {
            match stream.peek(&mut header).await.ok()? {
                0 => return None,
                _ if header[0] == TLS_HANDSHAKE => return None,
                HEADER_BYTES => return Some(header),
                // The length may come in a packet of its own.
                _ => sleep(PATIENCE / 100).await,
            }
        }
    };
    describe(timeout(PATIENCE, peek).await.ok()??)
}

fn describe(header: [u8; HEADER_BYTES]) -> Option<String> {
    let [0..=3, _, _, _, version, 0, _, _, high, low] = header else { return None };
    let what = match u16::from_be_bytes([high, low]) {
        REGISTRATION => "slurmd",
        SUBMISSION => "sbatch",
        _ => "daemon or command",
    };
    let release = if version == VERSION_22_05 { " 22.05" } else { "" };
    VERSIONS.contains(&version).then(|| format!("Slurm{release} {what}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_slurms_header_is_taken_for_slurm() {
        for (header, expected) in [
            (*b"\0\0\x01\xd2\x26\0\0\0\x03\xea", Some("Slurm 22.05 slurmd")),
            (*b"\0\0\x0b\xe3\x26\0\0\0\x0f\xa3", Some("Slurm 22.05 sbatch")),
            (*b"\0\0\0\xe2\x2d\0\0\0\x07\xd3", Some("Slurm daemon or command")),
            (*b"\0\0\0\x20\x0a\x06drov", None),
            (*b"GET / HTTP", None),
            ([0; 10], None),
        ] {
            assert_eq!(super::describe(header).as_deref(), expected, "{header:?}");
        }
    }
}
