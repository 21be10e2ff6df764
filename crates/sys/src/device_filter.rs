//! Keeps a cgroup from opening devices. Under cgroup v2 that takes a BPF program.

use std::ffi::c_long;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use crate::confine::checked;

const PROG_LOAD: c_long = 5;
const PROG_ATTACH: c_long = 8;
const PROG_TYPE_CGROUP_DEVICE: u32 = 15;
const ATTACH_CGROUP_DEVICE: u32 = 6;
/// Filters above and below this one apply as well.
const ALLOW_MULTI: u32 = 2;

const LOAD_WORD: u8 = 0x61;
const AND: u8 = 0x57;
const SKIP_UNLESS_EQUAL: u8 = 0x55;
const SET: u8 = 0xb7;
const EXIT: u8 = 0x95;

#[derive(Clone, Copy, Debug)]
pub struct Device {
    pub is_block: bool,
    pub major: u32,
    pub minor: u32,
}

#[repr(C)]
struct Instruction {
    code: u8,
    registers: u8,
    offset: i16,
    constant: u32,
}

/// The first fields of `bpf_attr` for each command. The kernel takes the rest as zero.
#[repr(C)]
struct Load {
    kind: u32,
    length: u32,
    instructions: u64,
    licence: u64,
}

#[repr(C)]
struct Attach {
    cgroup: RawFd,
    program: RawFd,
    kind: u32,
    flags: u32,
}

/// Denies `devices` to the cgroup whose folder is open as `cgroup`, for as long as that exists.
pub fn deny(cgroup: BorrowedFd, devices: &[Device]) -> io::Result<()> {
    let instructions = program(devices);
    let load = Load {
        kind: PROG_TYPE_CGROUP_DEVICE,
        length: instructions.len() as u32,
        instructions: instructions.as_ptr() as u64,
        licence: c"".as_ptr() as u64,
    };
    // SAFETY: the attributes and what they point to outlive the call, which returns a new descriptor.
    let program = unsafe {
        let descriptor = checked(libc::syscall(libc::SYS_bpf, PROG_LOAD, &raw const load, size_of::<Load>()))?;
        OwnedFd::from_raw_fd(descriptor as RawFd)
    };
    let attach = Attach {
        cgroup: cgroup.as_raw_fd(),
        program: program.as_raw_fd(),
        kind: ATTACH_CGROUP_DEVICE,
        flags: ALLOW_MULTI,
    };
    // SAFETY: the kernel only reads the attributes.
    checked(unsafe { libc::syscall(libc::SYS_bpf, PROG_ATTACH, &raw const attach, size_of::<Attach>()) })?;
    Ok(())
}

/// Register 1 points to three words: the device's type in the low half of the first, its major and its minor number.
fn program(devices: &[Device]) -> Vec<Instruction> {
    let op = |code, target: u8, source: u8, offset, constant| {
        let registers = if cfg!(target_endian = "little") { source << 4 | target } else { target << 4 | source };
        Instruction { code, registers, offset, constant }
    };
    let answer = |allowed: bool| [op(SET, 0, 0, 0, allowed.into()), op(EXIT, 0, 0, 0, 0)];
    let mut all =
        vec![op(LOAD_WORD, 2, 1, 0, 0), op(AND, 2, 0, 0, 0xffff), op(LOAD_WORD, 3, 1, 4, 0), op(LOAD_WORD, 4, 1, 8, 0)];
    for device in devices {
        all.push(op(SKIP_UNLESS_EQUAL, 2, 0, 4, if device.is_block { 1 } else { 2 }));
        all.push(op(SKIP_UNLESS_EQUAL, 3, 0, 3, device.major));
        all.push(op(SKIP_UNLESS_EQUAL, 4, 0, 2, device.minor));
        all.extend(answer(false));
    }
    all.extend(answer(true));
    all
}
