//! Nvidia's GPUs, as the driver's own library lists them. It is loaded at run time, where there is one.

use std::ffi::{CStr, c_char, c_uint, c_ulong, c_void};

use libloading::Library;

const LIBRARY: &str = "libnvidia-ml.so.1";
const NAME_BYTES: usize = 96;
const AFFINITY_WORDS: usize = 128;

type Handle = *mut c_void;
/// 0 is success.
type Status = c_uint;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub name: String,
    /// The number in the name of its device file.
    pub minor: u32,
    /// The machine's CPUs that are close to it; empty if that is not known.
    pub cpus: Vec<u32>,
}

/// The GPUs that this process can reach, in the library's order. `None` if there is no library.
pub fn gpus() -> Option<Result<Vec<Gpu>, String>> {
    // SAFETY: this runs the library's initialisers, which is what it is for.
    let library = unsafe { Library::new(LIBRARY) }.ok()?;
    // It may leave threads behind, so it is never unloaded.
    Some(Nvml(Box::leak(Box::new(library))).list())
}

struct Nvml(&'static Library);

impl Nvml {
    fn list(&self) -> Result<Vec<Gpu>, String> {
        // SAFETY: the signatures are those of nvml.h, and the pointer is to a live local.
        unsafe {
            self.call("nvmlInit_v2", |init: unsafe extern "C" fn() -> Status| init())?;
            let mut count = 0;
            let counted = self
                .call("nvmlDeviceGetCount_v2", |get: unsafe extern "C" fn(*mut c_uint) -> Status| get(&raw mut count));
            // One that has fallen off the bus, or that a cgroup hides, is left out.
            let gpus = (0..count).filter_map(|index| self.describe(index).ok()).collect();
            let _ = self.call("nvmlShutdown", |shut_down: unsafe extern "C" fn() -> Status| shut_down());
            counted.map(|()| gpus)
        }
    }

    fn describe(&self, index: c_uint) -> Result<Gpu, String> {
        type GetHandle = unsafe extern "C" fn(c_uint, *mut Handle) -> Status;
        type GetName = unsafe extern "C" fn(Handle, *mut c_char, c_uint) -> Status;
        type GetMinor = unsafe extern "C" fn(Handle, *mut c_uint) -> Status;
        type GetAffinity = unsafe extern "C" fn(Handle, c_uint, *mut c_ulong) -> Status;
        let (mut gpu, mut minor) = (std::ptr::null_mut(), 0);
        let (mut name, mut mask) = ([0u8; NAME_BYTES], [0; AFFINITY_WORDS]);
        // SAFETY: the signatures are those of nvml.h, and each buffer is as large as is said.
        unsafe {
            self.call("nvmlDeviceGetHandleByIndex_v2", |get: GetHandle| get(index, &raw mut gpu))?;
            self.call("nvmlDeviceGetName", |get: GetName| get(gpu, name.as_mut_ptr().cast(), NAME_BYTES as c_uint))?;
            self.call("nvmlDeviceGetMinorNumber", |get: GetMinor| get(gpu, &raw mut minor))?;
            let words = AFFINITY_WORDS as c_uint;
            let _ = self.call("nvmlDeviceGetCpuAffinity", |get: GetAffinity| get(gpu, words, mask.as_mut_ptr()));
        }
        let is_near = |cpu: &u32| mask[(cpu / c_ulong::BITS) as usize] >> (cpu % c_ulong::BITS) & 1 == 1;
        Ok(Gpu {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            minor,
            cpus: (0..AFFINITY_WORDS as u32 * c_ulong::BITS).filter(is_near).collect(),
        })
    }

    /// # Safety
    /// `F` must be the type of the function called `name`.
    unsafe fn call<F: Copy>(&self, name: &str, with: impl FnOnce(F) -> Status) -> Result<(), String> {
        // SAFETY: the caller vouches for the type.
        let function = unsafe { self.0.get::<F>(name.as_bytes()) }.map_err(|error| error.to_string())?;
        match with(*function) {
            0 => Ok(()),
            status => Err(format!("{name} failed with NVML's error {status}")),
        }
    }
}
