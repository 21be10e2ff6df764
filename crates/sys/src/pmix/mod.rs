//! The server half of the system's libpmix. It starts threads and loads plugins, so it belongs in a process of its own.

mod abi;
mod events;

use std::env;
use std::ffi::{CStr, CString, OsString, c_char, c_int};
use std::ptr;
use std::sync::mpsc;

use self::abi::{Done, Fetched, Info, Module, Opaque, Process, Status};
pub use self::events::{Answer, Event};
use self::events::{HOST, Host, MODULE, items};

/// Names a library that the loader would not find.
pub const LIBRARY_VARIABLE: &str = "DROVER_PMIX_LIBRARY";
const LIBRARY: &str = "libpmix.so.2";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Load(#[from] libloading::Error),
    #[error("{0} failed: {1}")]
    Call(&'static str, String),
}

/// A key of the PMIx standard, and its value.
pub type Attribute = (&'static str, Value);

pub enum Value {
    Flag(bool),
    Short(u16),
    Number(u32),
    Rank(u32),
    Text(String),
    Group(Vec<Attribute>),
}

type FetchCallback = Box<dyn FnOnce(Option<Vec<u8>>) + Send>;

/// It stays loaded for the life of the process.
pub struct Library {
    version: unsafe extern "C" fn() -> *const c_char,
    error_string: unsafe extern "C" fn(Status) -> *const c_char,
    init: unsafe extern "C" fn(*const Module, *const Info, usize) -> Status,
    finalize: unsafe extern "C" fn() -> Status,
    register_namespace: unsafe extern "C" fn(*const u8, c_int, *const Info, usize, Done, Opaque) -> Status,
    register_client: unsafe extern "C" fn(*const Process, libc::uid_t, libc::gid_t, Opaque, Done, Opaque) -> Status,
    setup_fork: unsafe extern "C" fn(*const Process, *mut *mut *mut c_char) -> Status,
    fetch: unsafe extern "C" fn(*const Process, Fetched, Opaque) -> Status,
}

impl Library {
    pub fn load() -> Result<Self, Error> {
        let file = env::var_os(LIBRARY_VARIABLE).filter(|file| !file.is_empty()).unwrap_or(OsString::from(LIBRARY));
        // SAFETY: the signatures are the standard's, and the library is never unloaded. Its plugins need its symbols.
        unsafe {
            let library = libloading::os::unix::Library::open(Some(file), libc::RTLD_LAZY | libc::RTLD_GLOBAL)?;
            let library = Box::leak(Box::new(library));
            Ok(Self {
                version: *library.get(b"PMIx_Get_version\0")?,
                error_string: *library.get(b"PMIx_Error_string\0")?,
                init: *library.get(b"PMIx_server_init\0")?,
                finalize: *library.get(b"PMIx_server_finalize\0")?,
                register_namespace: *library.get(b"PMIx_server_register_nspace\0")?,
                register_client: *library.get(b"PMIx_server_register_client\0")?,
                setup_fork: *library.get(b"PMIx_server_setup_fork\0")?,
                fetch: *library.get(b"PMIx_server_dmodex_request\0")?,
            })
        }
    }

    /// Its major version, or 0 if it does not say.
    pub fn version(&self) -> u32 {
        // SAFETY: it returns a static string, such as "OpenPMIx 4.2.2 (PMIx Standard: 4.2, ...)".
        let text = unsafe { CStr::from_ptr((self.version)()) }.to_string_lossy();
        text.split(' ').find_map(|word| word.split_once('.')?.0.parse().ok()).unwrap_or(0)
    }

    /// Starts the server, once in a process, for clients in `namespace`.
    pub fn start(
        self,
        namespace: &str,
        attributes: &[Attribute],
        on_event: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Server, Error> {
        let host = Host { namespace: namespace.to_owned(), on_event: Box::new(on_event) };
        HOST.set(host).map_err(|_| Error::Call("PMIx_server_init", "it has been called before".to_owned()))?;
        // The library may keep pointers to these.
        let infos = abi::infos(attributes, Box::leak(Box::default())).leak();
        // SAFETY: everything passed lives for ever, and the library only copies the module.
        self.check("PMIx_server_init", unsafe { (self.init)(&MODULE, infos.as_ptr(), infos.len()) })?;
        Ok(Server { library: self, namespace: abi::padded(namespace) })
    }

    fn check(&self, call: &'static str, status: Status) -> Result<(), Error> {
        if matches!(status, abi::SUCCESS | abi::OPERATION_SUCCEEDED) {
            return Ok(());
        }
        // SAFETY: it returns a static string for any status.
        Err(Error::Call(call, unsafe { CStr::from_ptr((self.error_string)(status)) }.to_string_lossy().into_owned()))
    }

    /// Makes a call that reports its end through a callback, and waits for that.
    fn complete(&self, name: &'static str, call: impl FnOnce(Done, Opaque) -> Status) -> Result<(), Error> {
        unsafe extern "C" fn done(status: Status, sender: Opaque) {
            // SAFETY: it is the box made below, and this is called at most once.
            let _ = unsafe { Box::from_raw(sender.cast::<mpsc::Sender<Status>>()) }.send(status);
        }
        let (sender, receiver) = mpsc::channel::<Status>();
        let status = call(done, Box::into_raw(Box::new(sender)).cast());
        self.check(name, if status == abi::SUCCESS { receiver.recv().unwrap_or(abi::NOT_FOUND) } else { status })
    }
}

pub struct Server {
    library: Library,
    namespace: [u8; 256],
}

impl Server {
    /// Describes the step, and admits `local_ranks` as this process's user.
    pub fn register(&self, local_ranks: &[u32], attributes: &[Attribute]) -> Result<(), Error> {
        let (library, mut owned) = (&self.library, Vec::new());
        let (infos, count) = (abi::infos(attributes, &mut owned), local_ranks.len() as c_int);
        // SAFETY: what is passed lives until the call is complete.
        library.complete("PMIx_server_register_nspace", |done, context| unsafe {
            (library.register_namespace)(self.namespace.as_ptr(), count, infos.as_ptr(), infos.len(), done, context)
        })?;
        let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        local_ranks.iter().map(|&rank| self.process(rank)).try_for_each(|process| {
            // SAFETY: as above.
            library.complete("PMIx_server_register_client", |done, context| unsafe {
                (library.register_client)(&process, uid, gid, ptr::null_mut(), done, context)
            })
        })
    }

    /// The `NAME=value` entries that the library would give a rank.
    pub fn variables(&self, rank: u32) -> Result<Vec<CString>, Error> {
        let mut entries: *mut *mut c_char = ptr::null_mut();
        // SAFETY: the library allocates an array of strings that ends in a null pointer. It is small, and is not freed.
        unsafe {
            self.library
                .check("PMIx_server_setup_fork", (self.library.setup_fork)(&self.process(rank), &mut entries))?;
            let each = (0..).map_while(|index| (!entries.is_null()).then(|| *entries.add(index)));
            Ok(each.take_while(|entry| !entry.is_null()).map(|entry| CStr::from_ptr(entry).to_owned()).collect())
        }
    }

    /// Calls `then` with what a local rank has published, once it has.
    pub fn fetch(&self, rank: u32, then: impl FnOnce(Option<Vec<u8>>) + Send + 'static) {
        unsafe extern "C" fn fetched(status: Status, data: *const u8, length: usize, then: Opaque) {
            // SAFETY: it is the box made below, this is called once, and the data is valid during the call.
            let (then, data) = unsafe { (Box::from_raw(then.cast::<FetchCallback>()), items(data, length)) };
            then((status == abi::SUCCESS).then(|| data.to_vec()));
        }
        let then: Opaque = Box::into_raw(Box::<FetchCallback>::new(Box::new(then))).cast();
        // SAFETY: the library copies the process, and calls back only if it accepts the request.
        unsafe {
            let status = (self.library.fetch)(&self.process(rank), fetched, then);
            if status != abi::SUCCESS {
                fetched(status, ptr::null(), 0, then);
            }
        }
    }

    /// Also removes the files that clients asked it to.
    pub fn stop(self) {
        // SAFETY: the server was started, and nothing can use it after this.
        unsafe { (self.library.finalize)() };
    }

    fn process(&self, rank: u32) -> Process {
        Process { namespace: self.namespace, rank }
    }
}
