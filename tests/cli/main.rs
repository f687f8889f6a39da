//! The command line, run as a user runs it. No test here can reach a cluster.
#![cfg(test)]

mod check;
mod commands;
mod context;
mod diff;
mod docs;
mod fix;
mod formats;
mod passes;
mod reports;

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_volwarden");

/// Its only finding is that the secret's mode, on line 14, is 0644.
const POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000, fsGroup: 1000}
  containers:
    - {name: web, image: web,
       securityContext: {allowPrivilegeEscalation: false},
       volumeMounts: [{name: tls, mountPath: /etc/tls}]}
  volumes:
    - name: tls
      secret:
        defaultMode: 0644 # for now
        secretName: tls
        items: [{key: tls.key, path: key}]
";

fn fixed_pod() -> String {
    POD.replace("0644", "0640")
}

/// A scratch folder to run in.
struct Folder(tempfile::TempDir);

struct Ran {
    code: i32,
    bytes: Vec<u8>,
    out: String,
    err: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, arguments: &str) -> Ran {
        finish(command(BINARY, self.0.path()).args(arguments.split(' ')), b"")
    }
}

fn command(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).env_clear().env("KUBECONFIG", folder.join("no-kubeconfig"));
    command
}

fn pipe(arguments: &str, input: impl AsRef<[u8]>) -> Ran {
    finish(command(BINARY, Folder::with(&[]).0.path()).args(arguments.split(' ')), input.as_ref())
}

fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    let output = command.stdin(stdin).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code().unwrap(),
        out: text(&output.stdout),
        err: text(&output.stderr),
        bytes: output.stdout.clone(),
    }
}

impl Ran {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }

    /// The given keys of each finding, joined by spaces.
    fn findings(&self, keys: &[&str]) -> Vec<String> {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let row = |finding: &Value| Vec::from_iter(keys.iter().map(|key| word(&finding[key]))).join(" ");
        self.json()["findings"].as_array().unwrap().iter().map(row).collect()
    }
}

type Save = fn(&str) -> Vec<u8>;

/// The ways in which editors save a text, each with its name.
fn ways_to_save() -> [(&'static str, Save); 7] {
    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
    }
    [
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("BOM", |text| format!("\u{feff}{text}").into()),
        ("UTF-16LE", |text| utf16(text, u16::to_le_bytes)),
        ("UTF-16BE", |text| utf16(text, u16::to_be_bytes)),
        ("no last line end", |text| text.trim_end().into()),
        ("empty documents", |text| format!("{text}\n---\n\n--- # é\n").into()),
    ]
}
