//! `burst_buffer.conf`: settings, and for burst_buffer/directory a line for each pool.

use std::path::Path;

use drover_model::{BufferKind, BufferPool};

use super::{read_optional, written_out};
use crate::keys::buffers::{KEYS, POOL_KEYS};
use crate::report::{Report, quoted};
use crate::text::value::{Parsed, is_one_of};
use crate::{Buffers, Config, Place, Verdict};

const FILE: &str = "burst_buffer.conf";
const SCRIPT: &str = "burst_buffer.lua";

/// Reads the file that lies beside `main_file`.
pub fn read(config: &mut Config, main_file: &Path, report: &mut Report) {
    if config.buffers.kind == BufferKind::None {
        return;
    }
    let file = main_file.with_file_name(FILE);
    let lines = read_optional(&file, config, report);
    let buffers = &mut config.buffers;
    buffers.script = config.origin.path.as_deref().unwrap_or(main_file).with_file_name(SCRIPT);
    let (mut settings, mistakes) = (Vec::new(), report.mistakes.len());
    for line in &lines {
        let pairs = line.pairs(report);
        if !pairs.iter().any(|pair| is_one_of(&pair.key, "Pool Path Capacity")) {
            settings.extend(pairs.into_iter().filter(|pair| !pair.value.is_empty()));
        } else if buffers.kind != BufferKind::Directory {
            report.find(&line.place, POOL_KEYS.scope, "Pool", Verdict::NotNeeded("the back end names its own pools"));
        } else {
            let (mut pool, mistakes) = (BufferPool { granularity: 1, ..BufferPool::default() }, report.mistakes.len());
            POOL_KEYS.apply(&mut pool, &pairs, report);
            if report.mistakes.len() == mistakes && report.accept(&line.place, check_pool(&pool, buffers)).is_some() {
                buffers.pools.push(BufferPool { bytes: pool.bytes - pool.bytes % pool.granularity, ..pool });
            }
        }
    }
    KEYS.apply(buffers, &settings, report);
    if report.mistakes.len() == mistakes {
        report.accept(&Place { file: file.into(), line: 0 }, check_whole(buffers));
    }
    if !lines.is_empty() {
        config.origin.files.push(written_out(FILE, &lines));
    }
}

fn check_pool(pool: &BufferPool, buffers: &Buffers) -> Parsed<()> {
    Err(if pool.name.is_empty() || pool.path.is_empty() || pool.bytes == 0 {
        "a pool needs Pool=NAME Path=DIR Capacity=SIZE on one line".to_owned()
    } else if buffers.pools.iter().any(|other| other.name == pool.name) {
        format!("the pool {} is declared twice", quoted(&pool.name))
    } else if pool.granularity > pool.bytes {
        "Granularity is more than Capacity".to_owned()
    } else {
        return Ok(());
    })
}

fn check_whole(buffers: &Buffers) -> Parsed<()> {
    let (has_own_pools, default) = (buffers.kind == BufferKind::Directory, &buffers.default_pool);
    Err(if buffers.enable_persistent && buffers.disable_persistent {
        "Flags has both EnablePersistent and DisablePersistent; keep one of them".to_owned()
    } else if has_own_pools && buffers.pools.is_empty() {
        "burst_buffer/directory needs a line such as Pool=fast Path=/mnt/fast Capacity=10TiB here".to_owned()
    } else if has_own_pools && !default.is_empty() && buffers.pools.iter().all(|pool| pool.name != *default) {
        format!("DefaultPool is {}, which no Pool= line declares", quoted(default))
    } else {
        return Ok(());
    })
}
