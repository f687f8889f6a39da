//! A certificate and key that someone else writes: cert-manager, or the user.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tracing::warn;

use super::Certificates;

/// The kubelet swaps a symlink above the files, which a watch on them would miss. Reading them again cannot.
const INTERVAL: Duration = Duration::from_secs(1);

struct Files {
    chain: PathBuf,
    key: PathBuf,
    in_use: Option<[Vec<u8>; 2]>,
}

impl Files {
    fn load(&mut self, certificates: &Certificates) -> Result<()> {
        let read = |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let contents = [read(&self.chain)?, read(&self.key)?];
        if self.in_use.as_ref() != Some(&contents) {
            install(&contents, certificates)
                .with_context(|| format!("cannot use {} with {}", self.chain.display(), self.key.display()))?;
            self.in_use = Some(contents);
        }
        Ok(())
    }
}

fn install([chain, key]: &[Vec<u8>; 2], certificates: &Certificates) -> Result<()> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().context("the chain is not PEM")?;
    // The parser's error can quote the file, so it is left out.
    let key = PrivateKeyDer::from_pem_slice(key).ok().context("there is no unencrypted PEM private key")?;
    certificates.replace(chain, key, None)
}

/// Loads the files now, and again whenever they change.
pub fn follow(chain: PathBuf, key: PathBuf, certificates: Arc<Certificates>) -> Result<()> {
    let mut files = Files { chain, key, in_use: None };
    files.load(&certificates)?;
    thread::spawn(move || {
        let mut reported = None;
        loop {
            thread::sleep(INTERVAL);
            let failure = files.load(&certificates).err().map(|error| format!("{error:#}"));
            if let Some(error) = failure.as_ref().filter(|_| failure != reported) {
                warn!(error, "keeping the old certificate");
            }
            reported = failure;
        }
    });
    Ok(())
}
