// Calls every function of the SDK.
mod wasched;

use std::env::var;
use std::io::{Read, Write};
use std::time::{Duration, UNIX_EPOCH};
use wasched::{ErrorKind, Request};

fn main() -> Result<(), Box<dyn std::error::Error>> {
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
    Ok(())
}
