//! Joins the port that the ranks were given to the one that libpmix chose later.

use std::ffi::CString;
use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::thread;

use drover_sys::{loopback, users};

use crate::poll::wait;

const STACK_BYTES: usize = 128 << 10;

/// `variables` are those that the library would give a rank.
pub fn start(
    listener: TcpListener,
    variables: &[CString],
    on_error: impl FnOnce(io::Error) + Send + 'static,
) -> io::Result<()> {
    let uris = variables.iter().filter_map(|entry| entry.to_str().ok()?.strip_prefix("PMIX_SERVER_URI"));
    let address = uris.filter_map(|uri| uri.split_once(";tcp4://")?.1.parse().ok()).next();
    let address = address.ok_or_else(|| io::Error::other("it does not listen on IPv4"))?;
    thread::Builder::new().spawn(move || admit(&listener, address).map_err(on_error)).map(drop)
}

fn admit(listener: &TcpListener, library: SocketAddr) -> io::Result<()> {
    loop {
        wait([listener.as_fd()], None)?;
        for rank in loopback::accept(listener, users::own_uid())? {
            let (rank, library) = (Arc::new(rank), Arc::new(TcpStream::connect(library)?));
            library.set_nodelay(true)?;
            copy(rank.clone(), library.clone())?;
            copy(library, rank)?;
        }
    }
}

fn copy(from: Arc<TcpStream>, to: Arc<TcpStream>) -> io::Result<()> {
    let until_closed = move || {
        let _ = io::copy(&mut &*from, &mut &*to);
        let _ = to.shutdown(Shutdown::Both);
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(until_closed).map(drop)
}
