//! ssh, and the tools with which start scripts change files.

use crate::engine::programs::Place::{Flag, HomeFolder, OwnFlag, Path, SecretKey, Variable};
use crate::engine::programs::{Changes, Demand, Identity, KeyFile, Operands, Place, Program};

/// openssh/openssh-portable: `sshkey_perm_ok` in authfile.c.
const fn ssh_key(places: &'static [Place]) -> KeyFile {
    KeyFile { name: "private key", demand: Demand::OwnerOnlyIfOwn, places, instead: None }
}

/// The `--help` of GNU's tools, and for `sed -i` also BusyBox's.
const fn file_tool(commands: &'static [&str], operands: Operands, with_flags: &'static [&str]) -> Program {
    Program { name: commands[0], commands, changes: Some(Changes { operands, with_flags }), ..Program::PLAIN }
}

pub const ROWS: &[Program] = &[
    // These import `initgroups`, and never call it. The variables are Ansible's and git-sync's, which both run ssh.
    Program {
        name: "ssh",
        commands: &["ssh", "scp", "sftp", "ssh-add", "ssh-agent", "ssh-keyscan"],
        identity: Identity::Stays,
        keys: &[ssh_key(&[
            Flag("-i"),
            OwnFlag("IdentityFile"),
            Variable("ANSIBLE_PRIVATE_KEY_FILE"),
            Variable("GITSYNC_SSH_KEY_FILE"),
            HomeFolder(".ssh"),
            SecretKey("ssh-privatekey"),
        ])],
        ..Program::PLAIN
    },
    Program {
        name: "ssh-keygen",
        commands: &["ssh-keygen"],
        identity: Identity::Stays,
        keys: &[ssh_key(&[Flag("-f")])],
        ..Program::PLAIN
    },
    Program {
        name: "sshd",
        commands: &["sshd"],
        keys: &[ssh_key(&[
            Flag("-h"),
            Path("/etc/ssh/ssh_host_ed25519_key"),
            Path("/etc/ssh/ssh_host_ecdsa_key"),
            Path("/etc/ssh/ssh_host_rsa_key"),
        ])],
        ..Program::PLAIN
    },
];

pub const FILE_TOOLS: &[Program] = &[
    file_tool(&["chmod"], Operands::All, &[]),
    file_tool(&["chown"], Operands::All, &[]),
    file_tool(&["chgrp"], Operands::All, &[]),
    file_tool(&["touch"], Operands::All, &[]),
    file_tool(&["tee"], Operands::All, &[]),
    file_tool(&["mv"], Operands::All, &[]),
    file_tool(&["cp"], Operands::Last, &[]),
    file_tool(&["sed"], Operands::Last, &["-i", "--in-place"]),
];
