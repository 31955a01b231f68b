//! Gives a plugin written in Rust its log, state, HTTP, sockets and the schedules.
//!
//! Put this file beside `main.rs` and write `mod wasched;`. It is for the 2021 edition.
#![allow(dead_code)] // no plugin uses all of it

use std::net::Shutdown;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fmt, io};

// The host checks each range against the plugin's memory, and writes only within `buf` and
// `cap`. So a call is sound whenever its pointers and lengths are those of live slices.
mod host {
    #[link(wasm_import_module = "wasched")]
    extern "C" {
        pub fn log(level: i32, text: *const u8, len: usize);
        pub fn next_time(schedule: *const u8, len: usize, after: i64) -> i64;
        pub fn wake(when: *const u8, len: usize) -> i64;
        pub fn job_info(name: *const u8, len: usize, buf: *mut u8, cap: usize) -> i32;
        pub fn list_jobs(buf: *mut u8, cap: usize) -> i32;
        pub fn kv_get(key: *const u8, len: usize, buf: *mut u8, cap: usize) -> i32;
        pub fn kv_set(key: *const u8, len: usize, value: *const u8, value_len: usize) -> i32;
        pub fn kv_delete(key: *const u8, len: usize) -> i32;
        pub fn kv_keys(buf: *mut u8, cap: usize) -> i32;
        pub fn http_open(method: *const u8, m: usize, url: *const u8, u: usize, headers: *const u8, h: usize) -> i32;
        pub fn http_timeout(handle: i32, millis: i32) -> i32;
        pub fn http_no_redirect(handle: i32) -> i32;
        pub fn http_nonblock(handle: i32) -> i32;
        pub fn http_write(handle: i32, data: *const u8, len: usize) -> i32;
        pub fn http_send(handle: i32) -> i32;
        pub fn http_headers(handle: i32, buf: *mut u8, cap: usize) -> i32;
        pub fn http_read(handle: i32, buf: *mut u8, cap: usize) -> i32;
        pub fn http_close(handle: i32) -> i32;
        pub fn http_error(buf: *mut u8, cap: usize) -> i32;
        pub fn tcp_begin(host: *const u8, len: usize, port: i32) -> i32;
        pub fn tls_begin(fd: i32) -> i32;
        pub fn tcp_finish(fd: i32) -> i32;
    }

    // std has no poll, and in Rust 1.63 no stable way to adopt a descriptor.
    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    extern "C" {
        pub fn fd_read(fd: i32, buffers: *const [usize; 2], count: usize, read: *mut usize) -> i32;
        pub fn fd_write(fd: i32, buffers: *const [usize; 2], count: usize, written: *mut usize) -> i32;
        pub fn fd_close(fd: i32) -> i32;
        pub fn sock_shutdown(fd: i32, how: i32) -> i32;
        pub fn poll_oneoff(subscriptions: *const [u64; 6], events: *mut [u64; 4], count: usize, ready: *mut usize) -> i32;
    }

    pub const AGAIN: i32 = -6; // from a request that would have had to wait
    pub const EAGAIN: i32 = 6; // likewise, from a socket
    pub const READABLE: u64 = 1;
    pub const WRITABLE: u64 = 2;
}

/// Why the host refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    NotFound,
    Denied,
    Invalid,
    Limit,
    Io,
}

/// A refusal, with the host's reason where it gives one.
#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub reason: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::new(io::ErrorKind::Other, error)
    }
}

/// The importance of a message.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// Writes a message to the run's log.
pub fn log(level: Level, message: &str) {
    unsafe { host::log(level as i32, message.as_ptr(), message.len()) }
}

/// The first time of a schedule after the given one, in the job's zone; `None` for never.
pub fn next_time(schedule: &str, after: SystemTime) -> Result<Option<SystemTime>> {
    let after = after.duration_since(UNIX_EPOCH).map_or(-1, |since| since.as_millis() as i64);
    time(unsafe { host::next_time(schedule.as_ptr(), schedule.len(), after) })
}

/// Asks for one more run, "in 90s" or at a schedule's next time, and returns that time.
pub fn wake(when: &str) -> Result<Option<SystemTime>> {
    time(unsafe { host::wake(when.as_ptr(), when.len()) })
}

/// JSON about the named job, or for "" the running one.
pub fn job_info(name: &str) -> Result<String> {
    fetch_text(|buf, cap| unsafe { host::job_info(name.as_ptr(), name.len(), buf, cap) })
}

/// A JSON array of the jobs that this one may see.
pub fn list_jobs() -> Result<String> {
    fetch_text(|buf, cap| unsafe { host::list_jobs(buf, cap) })
}

/// The output of a job that this one follows or, for "", all of standard input.
pub fn input(parent: &str) -> io::Result<Vec<u8>> {
    if !parent.is_empty() {
        return std::fs::read(std::env::var("WASCHED_INPUTS").unwrap_or_default() + "/" + parent);
    }
    let mut input = Vec::new();
    io::Read::read_to_end(&mut io::stdin(), &mut input).map(|_| input)
}

/// Leaves up to 1 MiB for the jobs that follow. It counts only if this run ends ok.
pub fn set_output(output: impl AsRef<[u8]>) -> io::Result<()> {
    std::fs::write(std::env::var("WASCHED_OUTPUT").unwrap_or_default(), output)
}

/// A value of the job's state.
pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
    found(fetch(|buf, cap| unsafe { host::kv_get(key.as_ptr(), key.len(), buf, cap) }))
}

/// Stores a value. Later runs see it only if this one ends ok.
pub fn set(key: &str, value: impl AsRef<[u8]>) -> Result<()> {
    let value = value.as_ref();
    check(unsafe { host::kv_set(key.as_ptr(), key.len(), value.as_ptr(), value.len()) }).map(drop)
}

/// Removes a key, and tells whether it was there.
pub fn delete(key: &str) -> Result<bool> {
    Ok(found(check(unsafe { host::kv_delete(key.as_ptr(), key.len()) }))?.is_some())
}

/// A sorted JSON array of the state's keys.
pub fn keys() -> Result<String> {
    fetch_text(|buf, cap| unsafe { host::kv_keys(buf, cap) })
}

/// An HTTP request to a host of the job's `hosts` grant. Write its body, if any, then send it.
pub struct Request(Handle);

/// A request that is under way. Dropping it cancels it.
pub struct Pending(Handle);

/// The answer to a request, after any redirects. Read it for its body.
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    handle: Handle,
}

struct Handle(i32);

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe { host::http_close(self.0) };
    }
}

impl Handle {
    /// Sets the request not to wait, and returns a descriptor to wait for instead.
    fn descriptor(&self) -> Result<Descriptor> {
        Ok(Descriptor(network(unsafe { host::http_nonblock(self.0) })? as i32))
    }

    /// Repeats a call until the response has got far enough for it.
    fn patiently(&self, mut call: impl FnMut(i32) -> i32) -> Result<u64> {
        loop {
            match call(self.0) {
                host::AGAIN => poll(&[self.descriptor()?.0], host::READABLE, None),
                result => return network(result),
            };
        }
    }
}

impl Request {
    pub fn new(method: &str, url: &str, headers: &[(&str, &str)]) -> Result<Request> {
        let mut lines = String::new();
        for (name, value) in headers {
            // Either would let the text of one header pass for another.
            if name.contains([':', '\r', '\n']) || value.contains(['\r', '\n']) {
                return Err(Error { kind: ErrorKind::Invalid, reason: format!("invalid header {name:?}") });
            }
            lines += &format!("{name}: {value}\n");
        }
        let handle = network(unsafe {
            host::http_open(method.as_ptr(), method.len(), url.as_ptr(), url.len(), lines.as_ptr(), lines.len())
        })?;
        Ok(Request(Handle(handle as i32)))
    }

    /// Limits the request's time. Call it before the first write.
    pub fn timeout(self, limit: Duration) -> Result<Request> {
        network(unsafe { host::http_timeout(self.0 .0, limit.as_millis().clamp(1, i32::MAX as u128) as i32) })?;
        Ok(self)
    }

    /// Has a redirect come back as the response. Call it before the first write.
    pub fn no_redirect(self) -> Result<Request> {
        network(unsafe { host::http_no_redirect(self.0 .0) })?;
        Ok(self)
    }

    /// Waits for the response. A status such as 500 is an answer, not an error.
    pub fn send(self) -> Result<Response> {
        Pending(self.0).wait()
    }

    /// Sends the request without waiting, so that several can be under way.
    pub fn start(self) -> Result<Pending> {
        self.0.descriptor()?;
        unsafe { host::http_send(self.0 .0) }; // wait gets the same result
        Ok(Pending(self.0))
    }
}

/// The index of a request whose `wait` would return at once; `None` if there is none within the limit.
pub fn wait_any(requests: &[Pending], limit: Option<Duration>) -> Result<Option<usize>> {
    let answered = requests.iter().position(|request| unsafe { host::http_send(request.0 .0) } != host::AGAIN);
    if answered.is_some() || requests.is_empty() {
        return Ok(answered);
    }
    let descriptors = requests.iter().map(|request| request.0.descriptor()).collect::<Result<Vec<_>>>()?;
    Ok(poll(&descriptors.iter().map(|d| d.0).collect::<Vec<_>>(), host::READABLE, limit))
}

impl Pending {
    /// Waits for the response, while the other requests go on.
    pub fn wait(self) -> Result<Response> {
        let handle = self.0;
        let status = handle.patiently(|id| unsafe { host::http_send(id) })? as u16;
        let headers = fetch_text(|buf, cap| unsafe { host::http_headers(handle.0, buf, cap) })?
            .lines()
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name.to_owned(), value.trim().to_owned()))
            .collect();
        Ok(Response { status, headers, handle })
    }
}

impl io::Write for Request {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        Ok(network(unsafe { host::http_write(self.0 .0, data.as_ptr(), data.len()) })? as usize)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Response {
    /// A header's first value. The name may be in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

impl io::Read for Response {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        if buf.is_empty() {
            return Ok(0);
        }
        Ok(self.handle.patiently(|id| unsafe { host::http_read(id, buf.as_mut_ptr(), buf.len()) })? as usize)
    }
}

/// A TCP connection to a "tcp://" host of the job's `hosts` grant. Dropping it closes it.
pub struct Socket {
    fd: Descriptor,
    /// Limits each wait of a read, a write or `start_tls`.
    pub timeout: Option<Duration>,
}

impl Socket {
    /// Connects to a host, by the name under which it is granted. The timeout limits that too.
    pub fn connect(host: &str, port: u16, timeout: Option<Duration>) -> Result<Socket> {
        let fd = network(unsafe { host::tcp_begin(host.as_ptr(), host.len(), port.into()) })?;
        Socket { fd: Descriptor(fd as i32), timeout }.finish("the connection")
    }

    /// Has the host do TLS from here on, checked against the name that was dialled.
    pub fn start_tls(self) -> Result<Socket> {
        network(unsafe { host::tls_begin(self.fd.0) })?;
        self.finish("the TLS handshake")
    }

    /// Ends one direction or both, after what has been written.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        let how = match how {
            Shutdown::Read => 1,
            Shutdown::Write => 2,
            Shutdown::Both => 3,
        };
        match unsafe { host::sock_shutdown(self.fd.0, how) } {
            0 => Ok(()),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    }

    fn finish(self, step: &str) -> Result<Socket> {
        if poll(&[self.fd.0], host::WRITABLE, self.timeout).is_none() {
            return Err(Error { kind: ErrorKind::Io, reason: format!("{step} timed out") });
        }
        network(unsafe { host::tcp_finish(self.fd.0) })?;
        Ok(self)
    }

    /// Repeats a read or a write, which stores its count, until it need not wait.
    fn transfer(&self, event: u64, call: impl Fn(&mut usize) -> i32) -> io::Result<usize> {
        loop {
            let mut count = 0;
            match call(&mut count) {
                0 => return Ok(count),
                host::EAGAIN => poll(&[self.fd.0], event, self.timeout).ok_or(io::ErrorKind::TimedOut)?,
                errno => return Err(io::Error::from_raw_os_error(errno)),
            };
        }
    }
}

impl io::Read for Socket {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let buffer = [buf.as_mut_ptr() as usize, buf.len()];
        self.transfer(host::READABLE, |count| unsafe { host::fd_read(self.fd.0, &buffer, 1, count) })
    }
}

impl io::Write for Socket {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let buffer = [data.as_ptr() as usize, data.len()];
        self.transfer(host::WRITABLE, |count| unsafe { host::fd_write(self.fd.0, &buffer, 1, count) })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Descriptor(i32);

impl Drop for Descriptor {
    fn drop(&mut self) {
        unsafe { host::fd_close(self.0) };
    }
}

/// The index of a descriptor that is ready for the event; `None` if there is none within the limit.
fn poll(fds: &[i32], event: u64, limit: Option<Duration>) -> Option<usize> {
    // A subscription is a tag of ours, a kind, a descriptor or a clock, and a timeout. An event starts with the tag.
    let mut subscriptions: Vec<_> = fds.iter().zip(0..).map(|(&fd, tag)| [tag, event, fd as u64, 0, 0, 0]).collect();
    subscriptions.extend(limit.map(|limit| [u64::MAX, 0, 1, limit.as_nanos().try_into().unwrap_or(u64::MAX), 0, 0]));
    let (mut events, mut ready) = (vec![[0; 4]; subscriptions.len()], 0);
    unsafe { host::poll_oneoff(subscriptions.as_ptr(), events.as_mut_ptr(), subscriptions.len(), &mut ready) };
    events[..ready].iter().find(|event| event[0] != u64::MAX).map(|event| event[0] as usize)
}

fn check(result: impl Into<i64>) -> Result<u64> {
    let (kind, reason) = match result.into() {
        n @ 0.. => return Ok(n as u64),
        -1 => (ErrorKind::NotFound, "not found"),
        -2 => (ErrorKind::Denied, "not granted to this job"),
        -3 => (ErrorKind::Invalid, "invalid"),
        -4 => (ErrorKind::Limit, "over a limit"),
        _ => (ErrorKind::Io, "the host could not answer"),
    };
    Err(Error { kind, reason: reason.to_owned() })
}

fn network(result: i32) -> Result<u64> {
    check(result).map_err(|error| Error {
        kind: error.kind,
        reason: fetch_text(|buf, cap| unsafe { host::http_error(buf, cap) }).unwrap_or(error.reason),
    })
}

fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error { kind: ErrorKind::NotFound, .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn time(result: i64) -> Result<Option<SystemTime>> {
    check(result).map(|millis| (millis > 0).then(|| UNIX_EPOCH + Duration::from_millis(millis)))
}

/// Returns what a query writes, asking again for as long as that does not fit.
fn fetch(query: impl Fn(*mut u8, usize) -> i32) -> Result<Vec<u8>> {
    let mut buf = vec![0; 512];
    loop {
        let cap = buf.len();
        let len = check(query(buf.as_mut_ptr(), cap))? as usize;
        buf.resize(len, 0);
        if len <= cap {
            return Ok(buf);
        }
    }
}

fn fetch_text(query: impl Fn(*mut u8, usize) -> i32) -> Result<String> {
    Ok(String::from_utf8_lossy(&fetch(query)?).into_owned())
}
