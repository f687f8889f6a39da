//! Where a registry may send volwarden, by a redirect or as its token service.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

/// AWS's metadata service, which for IPv6 is outside the link-local range.
const METADATA: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254);
const NAT64: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Forbidden {
    #[error("its registry points to an address that is not HTTPS")]
    NotHttps,
    #[error("its registry points to a loopback or link-local address")]
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    Loopback,
    LinkLocal,
    Elsewhere,
}

impl Place {
    fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            // A connection to 0.0.0.0 reaches this machine.
            IpAddr::V4(v4) if v4.is_loopback() || v4.octets()[0] == 0 => Self::Loopback,
            IpAddr::V4(v4) if v4.is_link_local() => Self::LinkLocal,
            IpAddr::V6(v6) if v6.is_loopback() || v6.is_unspecified() => Self::Loopback,
            IpAddr::V6(v6) if v6.is_unicast_link_local() || v6 == METADATA => Self::LinkLocal,
            IpAddr::V6(v6) if v6.segments().starts_with(&NAT64) => {
                Self::of(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
            }
            _ => Self::Elsewhere,
        }
    }
}

/// A local address is allowed only if all of the registry's own addresses are of the same kind.
fn allows(registry: &[IpAddr], target: IpAddr) -> bool {
    let place = Place::of(target);
    place == Place::Elsewhere || (!registry.is_empty() && registry.iter().all(|own| Place::of(*own) == place))
}

/// The address that a host stands for without asking DNS.
fn literal(host: &str) -> Option<IpAddr> {
    if host.trim_end_matches('.').rsplit('.').next() == Some("localhost") {
        return Some(Ipv4Addr::LOCALHOST.into());
    }
    host.trim_matches(['[', ']']).parse().ok()
}

async fn addresses(host: &str) -> io::Result<Vec<IpAddr>> {
    match literal(host) {
        Some(address) => Ok(vec![address]),
        None => Ok(tokio::net::lookup_host((host, 0)).await?.map(|address| address.ip()).collect()),
    }
}

/// It is also the client's resolver, so that the addresses that it checks are those that are connected to.
#[derive(Clone)]
pub struct Guard {
    registry: String,
    proxy: Option<String>,
}

impl Guard {
    pub fn new(registry: &str) -> Self {
        let proxy = Matcher::from_env().intercept(&hyper::Uri::from_static("https://registry.invalid"));
        Self { registry: registry.to_owned(), proxy: proxy.and_then(|proxy| proxy.uri().host().map(str::to_owned)) }
    }

    /// The resolver is not asked about an address, nor about any host behind a proxy.
    pub async fn check(&self, url: &Url) -> Result<(), Forbidden> {
        if url.scheme() != "https" {
            return Err(Forbidden::NotHttps);
        }
        match url.host_str().and_then(literal) {
            Some(address) => self.check_address(address).await,
            None => Ok(()),
        }
    }

    async fn check_address(&self, target: IpAddr) -> Result<(), Forbidden> {
        if allows(&[], target) || allows(&addresses(&self.registry).await.unwrap_or_default(), target) {
            return Ok(());
        }
        Err(Forbidden::Local)
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let host = name.as_str();
            let found: Vec<SocketAddr> = tokio::net::lookup_host((host, 0)).await?.collect();
            if host != guard.registry && Some(host) != guard.proxy.as_deref() {
                for address in &found {
                    guard.check_address(address.ip()).await?;
                }
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

/// None of these connects to anything.
#[cfg(test)]
mod tests {
    use super::*;

    async fn check(registry: &str, url: &str) -> Result<(), Forbidden> {
        Guard::new(registry).check(&url.parse().unwrap()).await
    }

    #[tokio::test]
    async fn refuses_local_addresses_in_every_spelling() {
        let hosts = "127.0.0.1 127.9.9.9:8443 2130706433 0x7f.1 0.0.0.0 localhost LOCALHOST. app.localhost [::1] [::] \
            [::ffff:127.0.0.1] 169.254.169.254 [::ffff:a9fe:a9fe] [64:ff9b::a9fe:a9fe] [fe80::1] [fd00:ec2::254] \
            user@127.0.0.1";
        for host in hosts.split_whitespace() {
            assert_eq!(check("192.0.2.1", &format!("https://{host}/")).await, Err(Forbidden::Local), "{host}");
        }
    }

    #[tokio::test]
    async fn allows_other_addresses_and_the_registrys_own_kind() {
        assert_eq!(check("192.0.2.1", "https://10.0.0.7/").await, Ok(()));
        assert_eq!(check("192.0.2.1", "https://storage.example/").await, Ok(()));
        assert_eq!(check("localhost", "https://127.0.0.2:9/").await, Ok(()));
        assert_eq!(check("localhost", "https://169.254.169.254/").await, Err(Forbidden::Local));
        assert_eq!(check("localhost", "http://localhost/").await, Err(Forbidden::NotHttps));
    }

    #[test]
    fn a_registry_that_is_only_partly_local_gains_nothing() {
        let (public, local) = ("192.0.2.1".parse().unwrap(), "127.0.0.1".parse().unwrap());
        assert!(!allows(&[public, local], local));
    }

    #[tokio::test]
    async fn the_resolver_refuses_a_name_with_a_local_address() {
        let guard = |registry: &str| Guard { registry: registry.to_owned(), proxy: None };
        let error = guard("192.0.2.1").resolve("localhost".parse().unwrap()).await.err().unwrap();
        assert_eq!(error.downcast_ref(), Some(&Forbidden::Local));
        assert!(guard("127.0.0.1").resolve("localhost".parse().unwrap()).await.is_ok());
    }
}
