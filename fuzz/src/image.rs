//! Small images around the fuzzer's bytes.

use std::sync::{Arc, LazyLock};

use volwarden::engine::Launch;
use volwarden::image::contents::{Config, Image, Layer};
use volwarden::image::{follow, layer};

const PROGRAMS: &str = "sh bash env id tini gosu su-exec setpriv chroot runuser su sudo cat python3 node \
    nginx httpd haproxy memcached mosquitto php-fpm";

/// Accounts, and one small native program under many names.
static BASE: LazyLock<Arc<Layer>> = LazyLock::new(|| {
    let program = std::fs::read("/bin/true").expect("this machine has /bin/true");
    let paths: Vec<_> = PROGRAMS.split(' ').map(|name| format!("bin/{name}")).collect();
    let mut files: Vec<(&str, &[u8])> = paths.iter().map(|path| (path.as_str(), &program[..])).collect();
    files.push(("etc/passwd", b"root:x:0:0::/:/bin/sh\napp:x:999:70::/:/bin/sh\n"));
    files.push(("etc/group", b"root:x:0:\napp:x:70:\nstaff:x:50:app\n"));
    Arc::new(layer_of(&files).expect("the paths are relative"))
});

/// `None` if tar cannot hold a path. No file's content may spoil its layer.
pub fn layer_of(files: &[(&str, &[u8])]) -> Option<Layer> {
    let mut archive = tar::Builder::new(Vec::new());
    // A layer whose first name starts as zstd does is zstd, for the runtime too.
    for (path, content) in [("first", &b""[..])].iter().chain(files) {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o755);
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path, *content).ok()?;
    }
    Some(layer::summarise(archive.into_inner().into_iter(), 0).expect("the archive is valid"))
}

/// Starts the command on top of the base, as a Pod that sets nothing and as one that leaves much unknown.
pub fn start(layer: Layer, command: &[&str]) {
    let cmd = command.iter().map(|word| (*word).to_owned()).collect();
    let config = Config { cmd, env: vec!["PATH=/bin".to_owned()], ..Config::default() };
    let image = Image::new(config, vec![BASE.clone(), Arc::new(layer)]);
    let vague = Launch { unread_prefixes: vec![""], mounts: vec!["/etc/app"], may_escalate: true, ..Launch::default() };
    for launch in [Launch::default(), vague] {
        assert_eq!(follow::sight(&image, &launch), follow::sight(&image, &launch), "replicas would disagree");
    }
}
