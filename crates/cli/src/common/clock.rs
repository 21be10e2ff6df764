//! Local time, loaded only when a command needs it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::{env, fs};

use drover_model::Timestamp;
use drover_model::text::Invalid;
use drover_model::text::time::{self, Direction, TimeFormat};
use jiff::tz::TimeZone;

/// Far more than any zone's file has.
const MAX_ZONE_BYTES: usize = 1 << 20;

/// The moment at which it was made, the local time zone, and `SLURM_TIME_FORMAT`.
pub struct Clock {
    now: Timestamp,
    zone: OnceCell<TimeZone>,
    format: OnceCell<TimeFormat>,
}

impl Clock {
    pub fn local() -> Self {
        Self { now: jiff::Timestamp::now().as_second(), zone: OnceCell::new(), format: OnceCell::new() }
    }

    /// A clock that does not depend on the machine.
    pub fn fixed(now: Timestamp, zone: TimeZone, format: TimeFormat) -> Self {
        Self { now, zone: zone.into(), format: format.into() }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn zone(&self) -> &TimeZone {
        self.zone.get_or_init(|| local_zone().unwrap_or(TimeZone::UTC))
    }

    /// When today began.
    pub fn midnight(&self) -> Timestamp {
        self.parse("today", Direction::Past).unwrap_or(self.now)
    }

    /// Writes a time as `SLURM_TIME_FORMAT` says.
    pub fn format(&self, time: Timestamp) -> String {
        time::format_timestamp(time, self.now, self.zone(), self.format.get_or_init(chosen_format))
    }

    pub fn parse(&self, text: &str, direction: Direction) -> Result<Timestamp, Invalid> {
        time::parse_point(text, self.now, self.zone(), direction)
    }
}

fn chosen_format() -> TimeFormat {
    env::var("SLURM_TIME_FORMAT").unwrap_or_default().parse().unwrap_or_else(|invalid| {
        super::Console::new("SLURM_TIME_FORMAT").warn(invalid);
        TimeFormat::Standard
    })
}

/// Follows glibc. `TimeZone::system` would list the whole zone database first.
fn local_zone() -> Option<TimeZone> {
    let Ok(setting) = env::var("TZ") else { return read_zone(Path::new("/etc/localtime")) };
    let name = setting.strip_prefix(':').unwrap_or(&setting);
    let database = env::var_os("TZDIR").map_or_else(|| "/usr/share/zoneinfo".into(), PathBuf::from);
    read_zone(&database.join(name)).or_else(|| TimeZone::posix(name).ok())
}

fn read_zone(path: &Path) -> Option<TimeZone> {
    let data = super::read_at_most(fs::File::open(path).ok()?, MAX_ZONE_BYTES).ok()?;
    TimeZone::tzif("Local", &data).ok()
}
