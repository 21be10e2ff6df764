//! Nvidia's GPUs, as the driver's own library lists them. It is loaded at run time, where there is one.

use std::ffi::{CStr, c_char, c_uint, c_ulong, c_void};
use std::sync::LazyLock;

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

#[derive(Clone, Copy, Debug)]
pub struct Activity {
    pub minor: u32,
    /// For how much of the last moment a kernel was running.
    pub busy_percent: u32,
    pub memory_bytes: u64,
}

/// It may leave threads behind, so it is never unloaded.
// SAFETY: this runs the library's initialisers, which is what it is for.
static NVML: LazyLock<Option<Nvml>> = LazyLock::new(|| unsafe { Library::new(LIBRARY) }.ok().map(Nvml));

/// The GPUs that this process can reach, in the library's order. `None` if there is no library.
pub fn gpus() -> Option<Result<Vec<Gpu>, String>> {
    Some(NVML.as_ref()?.each(Nvml::describe))
}

/// Of those that can say.
pub fn activity() -> Vec<Activity> {
    NVML.as_ref().and_then(|nvml| nvml.each(Nvml::measure).ok()).unwrap_or_default()
}

/// `nvmlMemory_v2_t`. The first version counts what the driver reserves as used.
#[repr(C)]
#[derive(Default)]
struct Memory {
    version: c_uint,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

struct Nvml(Library);

impl Nvml {
    fn each<T>(&self, ask: fn(&Self, Handle, u32) -> Result<T, String>) -> Result<Vec<T>, String> {
        // SAFETY: the signatures are those of nvml.h, and the pointer is to a live local.
        unsafe {
            self.call("nvmlInit_v2", |init: unsafe extern "C" fn() -> Status| init())?;
            let mut count = 0;
            let counted = self
                .call("nvmlDeviceGetCount_v2", |get: unsafe extern "C" fn(*mut c_uint) -> Status| get(&raw mut count));
            // One that has fallen off the bus, or that a cgroup hides, is left out.
            let gpus = (0..count)
                .filter_map(|index| self.find(index).and_then(|(gpu, minor)| ask(self, gpu, minor)).ok())
                .collect();
            let _ = self.call("nvmlShutdown", |shut_down: unsafe extern "C" fn() -> Status| shut_down());
            counted.map(|()| gpus)
        }
    }

    /// Its handle and its minor number.
    fn find(&self, index: c_uint) -> Result<(Handle, u32), String> {
        type GetHandle = unsafe extern "C" fn(c_uint, *mut Handle) -> Status;
        type GetMinor = unsafe extern "C" fn(Handle, *mut c_uint) -> Status;
        let (mut gpu, mut minor) = (std::ptr::null_mut(), 0);
        // SAFETY: the signatures are those of nvml.h, and the pointers are to live locals.
        unsafe {
            self.call("nvmlDeviceGetHandleByIndex_v2", |get: GetHandle| get(index, &raw mut gpu))?;
            self.call("nvmlDeviceGetMinorNumber", |get: GetMinor| get(gpu, &raw mut minor))?;
        }
        Ok((gpu, minor))
    }

    fn measure(&self, gpu: Handle, minor: u32) -> Result<Activity, String> {
        type Get<T> = unsafe extern "C" fn(Handle, *mut T) -> Status;
        // The percentages for kernels and for memory; the bytes in all, free and used.
        let (mut rates, mut old) = ([0; 2], [0; 3]);
        let mut memory = Memory { version: size_of::<Memory>() as c_uint | 2 << 24, ..Memory::default() };
        // SAFETY: the signatures are those of nvml.h, whose structures are laid out as these.
        unsafe {
            self.call("nvmlDeviceGetUtilizationRates", |get: Get<[c_uint; 2]>| get(gpu, &raw mut rates))?;
            if self.call("nvmlDeviceGetMemoryInfo_v2", |get: Get<Memory>| get(gpu, &raw mut memory)).is_err() {
                self.call("nvmlDeviceGetMemoryInfo", |get: Get<[u64; 3]>| get(gpu, &raw mut old))?;
                memory.used = old[2];
            }
        }
        Ok(Activity { minor, busy_percent: rates[0], memory_bytes: memory.used })
    }

    fn describe(&self, gpu: Handle, minor: u32) -> Result<Gpu, String> {
        type GetName = unsafe extern "C" fn(Handle, *mut c_char, c_uint) -> Status;
        type GetAffinity = unsafe extern "C" fn(Handle, c_uint, *mut c_ulong) -> Status;
        let (mut name, mut mask) = ([0u8; NAME_BYTES], [0; AFFINITY_WORDS]);
        // SAFETY: the signatures are those of nvml.h, and each buffer is as large as is said.
        unsafe {
            self.call("nvmlDeviceGetName", |get: GetName| get(gpu, name.as_mut_ptr().cast(), NAME_BYTES as c_uint))?;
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
