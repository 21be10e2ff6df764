//! The types of the PMIx standard's C interface, which are the same in versions 3 to 6 of libpmix.

use std::any::Any;
use std::ffi::{CString, c_char, c_int, c_void};

use super::{Attribute, Value};

pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const NOT_FOUND: Status = -46;
pub const NOT_SUPPORTED: Status = -47;
/// Done at once, so the callback will not be called.
pub const OPERATION_SUCCEEDED: Status = -157;
pub const EVERY_RANK: u32 = u32::MAX - 1;

const BOOL: u16 = 1;
const STRING: u16 = 3;
const UINT16: u16 = 13;
const UINT32: u16 = 14;
const INFO: u16 = 24;
const DATA_ARRAY: u16 = 39;
const PROC_RANK: u16 = 40;

pub type Opaque = *mut c_void;
pub type Done = unsafe extern "C" fn(Status, Opaque);
pub type Deliver = unsafe extern "C" fn(Status, *const u8, usize, Opaque, unsafe extern "C" fn(Opaque), Opaque);
pub type Fetched = unsafe extern "C" fn(Status, *const u8, usize, Opaque);

#[repr(C)]
pub struct Process {
    pub namespace: [u8; 256],
    pub rank: u32,
}

#[repr(C)]
pub struct Info {
    key: [u8; 512],
    flags: u32,
    value: Tagged,
}

#[repr(C)]
struct Tagged {
    tag: u16,
    data: Data,
}

#[repr(C)]
union Data {
    flag: bool,
    short: u16,
    number: u32,
    pointer: *const c_void,
    /// As large as the library's largest member.
    room: [usize; 3],
}

#[repr(C)]
struct DataArray {
    tag: u16,
    size: usize,
    array: *const Info,
}

/// What the library may call. It takes a null entry as a service that is not offered.
#[repr(C)]
pub struct Module {
    pub connected: unsafe extern "C" fn(*const Process, Opaque, Option<Done>, Opaque) -> Status,
    pub finalized: unsafe extern "C" fn(*const Process, Opaque, Option<Done>, Opaque) -> Status,
    pub abort: unsafe extern "C" fn(
        *const Process,
        Opaque,
        c_int,
        *const c_char,
        Opaque,
        usize,
        Option<Done>,
        Opaque,
    ) -> Status,
    pub fence: unsafe extern "C" fn(*const Process, usize, Opaque, usize, *const u8, usize, Deliver, Opaque) -> Status,
    pub direct_modex: unsafe extern "C" fn(*const Process, Opaque, usize, Deliver, Opaque) -> Status,
    pub before_job_control: [usize; 14],
    pub job_control: unsafe extern "C" fn(Opaque, Opaque, usize, Opaque, usize, Opaque, Opaque) -> Status,
    /// With room for what later versions add.
    pub rest: [usize; 44],
}

/// `text` as a C string in a fixed field, cut short if need be.
pub fn padded<const N: usize>(text: &str) -> [u8; N] {
    let mut field = [0; N];
    field.iter_mut().zip(text.bytes()).take(N - 1).for_each(|(place, byte)| *place = byte);
    field
}

/// The result points into what is added to `owned`.
pub fn infos(attributes: &[Attribute], owned: &mut Vec<Box<dyn Any>>) -> Vec<Info> {
    let convert = |(key, value): &Attribute| {
        let mut data = Data { room: [0; 3] };
        let tag = match value {
            Value::Flag(flag) => {
                data.flag = *flag;
                BOOL
            }
            Value::Short(short) => {
                data.short = *short;
                UINT16
            }
            Value::Number(number) => {
                data.number = *number;
                UINT32
            }
            Value::Rank(rank) => {
                data.number = *rank;
                PROC_RANK
            }
            Value::Text(text) => {
                let text = CString::new(text.as_str()).unwrap_or_default();
                data.pointer = text.as_ptr().cast();
                owned.push(Box::new(text));
                STRING
            }
            Value::Group(members) => {
                let members = infos(members, owned);
                let array = vec![DataArray { tag: INFO, size: members.len(), array: members.as_ptr() }];
                data.pointer = array.as_ptr().cast();
                owned.push(Box::new((array, members)));
                DATA_ARRAY
            }
        };
        Info { key: padded(key), flags: 0, value: Tagged { tag, data } }
    };
    attributes.iter().map(convert).collect()
}
