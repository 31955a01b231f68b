// Calls every function of the SDK, and uses files as any program does.
mod wasched;

use std::env::var;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};
use wasched::{ErrorKind, Request, Socket};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const A_MOMENT: Option<Duration> = Some(Duration::from_millis(20));

fn main() -> Result<()> {
    wasched::log(wasched::Level::Warn, "21°");
    let after = UNIX_EPOCH + Duration::from_millis(1);
    println!("next {}", wasched::next_time("@daily", after)?.unwrap().duration_since(UNIX_EPOCH)?.as_millis());
    println!("invalid {}", wasched::next_time("61 * * * *", after).unwrap_err().kind == ErrorKind::Invalid);
    println!("wake {}", wasched::wake("in 1h")?.is_some());
    println!("job {}", wasched::job_info("")?.contains("\"probe\""));
    println!("hidden {}", wasched::job_info("other").unwrap_err().kind == ErrorKind::Denied);
    println!("jobs {}", wasched::list_jobs()?);

    wasched::set("empty", "")?;
    wasched::set("big", "x".repeat(5000))?;
    println!("values {} {}", wasched::get("empty")?.unwrap().len(), wasched::get("big")?.unwrap().len());
    println!("keys {}", wasched::keys()?);
    println!("deleted {} {}", wasched::delete("big")?, !wasched::delete("big")?);
    println!("missing {}", wasched::get("big")?.is_none());
    let (stdin, first) = (wasched::input("")?, wasched::input("first")?);
    println!("input {} {} {} {}", stdin.len(), first.len(), wasched::input("nobody").is_err(), wasched::set_output("left\n").is_ok());

    let mut request = Request::new("POST", &var("ECHO")?, &[("X-Token", "sesame")])?;
    request.write_all(b"ping-")?;
    request.write_all(b"pong")?;
    let (mut response, mut body) = (request.send()?, String::new());
    response.read_to_string(&mut body)?;
    println!("status {}", response.status);
    println!("header {}", response.header("x-seen") == Some("POST sesame"));
    println!("body {} {}", body.len(), &body[..9]);
    drop(response);

    assert!(Request::new("GET", &var("ECHO")?, &[("A", "1\nB: 2")]).is_err());
    let error = Request::new("GET", &var("FORBIDDEN")?, &[]).err().unwrap();
    println!("denied {} {}", error.kind == ErrorKind::Denied, error.to_string().contains("127.0.0.1"));
    println!("timeout {}", Request::new("GET", &var("SILENT")?, &[])?.timeout(Duration::from_millis(20))?.send().is_err());

    overlap()?;
    sockets()?;
    files()
}

fn rest(mut source: impl Read) -> Result<String> {
    let mut text = String::new();
    source.read_to_string(&mut text)?;
    Ok(text)
}

fn overlap() -> Result<()> {
    let mut pending = vec![Request::new("GET", &var("SILENT")?, &[])?.start()?];
    for letter in ["a", "b", "c"] {
        let mut request = Request::new("POST", &var("TOGETHER")?, &[])?;
        request.write_all(letter.as_bytes())?;
        pending.push(request.start()?);
    }
    let mut answers = vec![rest(pending.pop().unwrap().wait()?)?];
    while pending.len() > 1 {
        let ready = wasched::wait_any(&pending, None)?.unwrap();
        answers.push(rest(pending.remove(ready).wait()?)?);
    }
    answers.sort();
    println!("together {}", answers.concat());
    println!("unanswered {}", wasched::wait_any(&pending, A_MOMENT)?.is_none());

    let followed = Request::new("GET", &var("MOVED")?, &[])?.send()?;
    let stayed = Request::new("GET", &var("MOVED")?, &[])?.no_redirect()?.send()?;
    println!("redirect {} {}", followed.status, stayed.status);
    Ok(())
}

fn dial(host: &str, port: &str) -> wasched::Result<Socket> {
    Socket::connect(host, var(port).unwrap().parse().unwrap(), None)
}

/// Sends all that it has to say, and returns the answer.
fn ask(mut socket: Socket, text: &str) -> Result<String> {
    socket.write_all(text.as_bytes())?;
    socket.shutdown(Shutdown::Write)?;
    assert_eq!(socket.write(b"more").unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    rest(socket)
}

fn ask_for_tls(host: &str) -> Result<(Socket, String)> {
    let mut socket = dial(host, "TLS_PORT")?;
    socket.write_all(b"TLS?")?;
    let answer = rest((&mut socket).take(3))?;
    Ok((socket, answer))
}

fn sockets() -> Result<()> {
    println!("echo {}", ask(dial("localhost", "ECHO_PORT")?, "ping")?);
    println!("counted {}", ask(dial("localhost", "COUNT_PORT")?, &"x".repeat(1 << 20))?);
    let (socket, answer) = ask_for_tls("localhost")?;
    println!("tls {answer} {}", ask(socket.start_tls()?, "secret")?);
    let error = ask_for_tls("127.0.0.1")?.0.start_tls().err().unwrap();
    println!("misnamed {} {}", error.kind == ErrorKind::Io, error.reason.contains("certificate"));
    let error = dial("127.0.0.1", "HTTP_PORT").err().unwrap();
    println!("no socket {} {}", error.kind == ErrorKind::Denied, error.reason.contains("tcp://"));

    let mut socket = dial("localhost", "COUNT_PORT")?;
    socket.timeout = A_MOMENT;
    let read = socket.read(&mut [0]).unwrap_err();
    println!("silent {} {}", read.kind() == io::ErrorKind::TimedOut, socket.start_tls().is_err());
    Ok(())
}

fn files() -> Result<()> {
    println!("relative {}", fs::read_to_string("in/note.txt")?);
    println!("absolute {}", fs::read_to_string("/in/note.txt")?);
    fs::write("/tmp/scratch", "kept")?; // on WASI, env::temp_dir panics
    println!("temporary {}", fs::read_to_string("/tmp/scratch")?);
    println!("not found {}", fs::read("/etc/passwd").unwrap_err().kind() == io::ErrorKind::NotFound);
    Ok(())
}
