//! An HTTPS registry on loopback, whose answers a test may replace.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, LazyLock};
use std::thread;

use parking_lot::Mutex;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use volwarden::image::reference::Digest;

use crate::build;

pub struct Identity {
    pub certificate: String,
    config: Arc<ServerConfig>,
}

pub static IDENTITY: LazyLock<Identity> = LazyLock::new(|| {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::try_from(made.signing_key.serialize_der()).unwrap();
    let builder = ServerConfig::builder_with_provider(volwarden::tls::provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key);
    Identity { certificate: made.cert.pem(), config: Arc::new(config.unwrap()) }
});

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    pub login: Option<String>,
    pub body: String,
}

#[derive(Clone)]
pub enum Reply {
    Whole {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: Vec<u8>,
    },
    /// The first bytes, then the second again and again until the client leaves.
    Endless(Vec<u8>, Vec<u8>),
    /// These bytes of an answer, then nothing until the client leaves.
    Hang(&'static str),
}

impl Reply {
    pub fn status(status: u16, headers: &[(&'static str, &str)]) -> Self {
        let headers = headers.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        Self::Whole { status, headers, body: Vec::new() }
    }

    pub fn body(body: impl Into<Vec<u8>>) -> Self {
        Self::Whole { status: 200, headers: Vec::new(), body: body.into() }
    }
}

/// It is given the usual answer.
type Handler = dyn Fn(&Request, Reply) -> Reply + Send + Sync;

#[derive(Default)]
struct State {
    /// By tag or digest, for every repository.
    content: HashMap<String, Vec<u8>>,
    requests: Vec<Request>,
    handler: Option<Box<Handler>>,
}

pub struct Mock {
    pub host: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { host: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let state = mock.state.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || serve(socket, &state));
            }
        });
        mock
    }

    pub fn handle(&self, handler: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static) {
        self.state.lock().handler = Some(Box::new(handler));
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().requests)
    }

    /// Returns its descriptor.
    pub fn add(&self, content: &[u8]) -> Value {
        let digest = Digest::of(content).to_string();
        self.state.lock().content.insert(digest.clone(), content.to_vec());
        json!({"digest": digest, "size": content.len()})
    }

    /// `config` is the inner one, with `User` and `Cmd`.
    pub fn manifest(&self, config: Value, layers: &[Vec<u8>]) -> Value {
        let config = json!({"os": "linux", "architecture": "amd64", "config": config});
        let layers: Vec<_> = layers.iter().map(|layer| self.add(layer)).collect();
        json!({"schemaVersion": 2, "config": self.add(config.to_string().as_bytes()), "layers": layers})
    }

    /// Returns the reference.
    pub fn tag(&self, tag: &str, manifest: &Value) -> String {
        self.add(manifest.to_string().as_bytes());
        self.state.lock().content.insert(tag.to_owned(), manifest.to_string().into_bytes());
        format!("{}/team/app:{tag}", self.host)
    }

    pub fn push(&self, tag: &str, layers: &[Vec<u8>]) -> String {
        self.tag(tag, &self.manifest(json!({"User": "app"}), layers))
    }

    /// An image whose user shows that its layer was read.
    pub fn push_user(&self, tag: &str, user: i64) -> String {
        self.push(tag, &[build::gzip(&build::accounts(user))])
    }
}

fn serve(socket: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let connection = ServerConnection::new(IDENTITY.config.clone()).map_err(io::Error::other)?;
    let mut reader = BufReader::new(StreamOwned::new(connection, socket));
    loop {
        let request = read_request(&mut reader)?;
        let reply = state.lock().answer(&request);
        let out = reader.get_mut();
        match reply {
            Reply::Whole { status, headers, body } => {
                let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
                write!(out, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n{headers}\r\n", body.len())?;
                out.write_all(if request.method == "HEAD" { &[] } else { &body })?;
            }
            Reply::Endless(first, again) => {
                out.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                out.write_all(&first)?;
                loop {
                    out.write_all(&again)?;
                }
            }
            Reply::Hang(start) => out.write_all(start.as_bytes())?,
        }
        out.flush()?;
    }
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let lines = reader.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let lines = lines.collect::<io::Result<Vec<_>>>()?;
    let mut words = lines.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').map(str::to_owned);
    let header = |name: &str| lines.iter().find_map(|line| line.strip_prefix(name).map(str::to_owned));
    let mut body = String::new();
    reader
        .take(header("content-length: ").and_then(|length| length.parse().ok()).unwrap_or(0))
        .read_to_string(&mut body)?;
    let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    Ok(Request { method, target, login: header("authorization: "), body })
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        self.requests.push(request.clone());
        let usual = match request.target.rsplit('/').next().and_then(|name| self.content.get(name)) {
            Some(body) => {
                let headers = vec![("Docker-Content-Digest", Digest::of(body).to_string())];
                Reply::Whole { status: 200, headers, body: body.clone() }
            }
            None => Reply::status(404, &[]),
        };
        match &self.handler {
            Some(handler) => handler(request, usual),
            None => usual,
        }
    }
}
