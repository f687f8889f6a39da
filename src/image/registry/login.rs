//! Answers a registry's demand for a login, with a password or with a token from its token service.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Method, Request, Url};
use serde::Deserialize;

use super::credentials::Credential;
use super::http::{self, Http};
use crate::image::failure::Failure;

const LARGEST_ANSWER: usize = 64 << 10;

#[derive(Debug, PartialEq, Eq)]
pub enum Challenge {
    Basic,
    Bearer { realm: Url, service: Option<String> },
}

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl Challenge {
    /// A token is preferred, as it also serves those who have no login.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let texts = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        texts.filter_map(Self::parse).min_by_key(|challenge| *challenge == Self::Basic)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut scheme = "";
        let (mut realm, mut service, mut offers_basic) = (None, None, false);
        for item in items(text) {
            let (names, value) = item.split_once('=').unwrap_or((item, ""));
            let mut names = names.split_whitespace();
            let key = if item.contains('=') { names.next_back().unwrap_or_default() } else { "" };
            scheme = names.next().unwrap_or(scheme);
            let value = value.trim().trim_matches('"');
            match (scheme.to_ascii_lowercase().as_str(), key.to_ascii_lowercase().as_str()) {
                ("bearer", "realm") => realm = Url::parse(value).ok(),
                ("bearer", "service") => service = Some(value.to_owned()),
                ("basic", _) => offers_basic = true,
                _ => {}
            }
        }
        match realm {
            Some(realm) => Some(Self::Bearer { realm, service }),
            None => offers_basic.then_some(Self::Basic),
        }
    }

    /// The `Authorization` header for pulling from `repository`. `None` where this credential gets none.
    pub async fn answer(
        &self,
        http: &Http,
        repository: &str,
        credential: Option<&Credential>,
    ) -> Result<Option<HeaderValue>, Failure> {
        let (mut realm, service) = match (self, credential) {
            (_, Some(Credential::Bearer(token))) => return Ok(secret("Bearer", token)),
            (Self::Basic, credential) => return Ok(credential.and_then(basic)),
            (Self::Bearer { realm, service }, _) => (realm.clone(), service),
        };
        // The scope is our own, so a registry cannot make us ask for more than this pull.
        let scope = format!("repository:{repository}:pull");
        let fields = service.iter().map(|service| ("service", service.as_str())).chain([("scope", scope.as_str())]);
        let request = if let Some(Credential::Identity(token)) = credential {
            let trade = [("grant_type", "refresh_token"), ("client_id", "volwarden"), ("refresh_token", token)];
            post(realm, fields.chain(trade))
        } else {
            realm.query_pairs_mut().extend_pairs(fields);
            let mut request = Request::new(Method::GET, realm);
            request.headers_mut().extend(credential.and_then(basic).map(|login| (AUTHORIZATION, login)));
            request
        };
        let response = http.send(request).await?;
        if !response.status().is_success() {
            return Ok(None);
        }
        let grant = serde_json::from_slice::<Grant>(&http::body(response, LARGEST_ANSWER, "token").await?).ok();
        let token = grant.and_then(|grant| grant.token.filter(|token| !token.is_empty()).or(grant.access_token));
        Ok(token.and_then(|token| secret("Bearer", &token)))
    }
}

/// Splits at the commas that are outside quotes.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    text.split(move |c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    })
}

fn post<'a>(url: Url, fields: impl Iterator<Item = (&'a str, &'a str)>) -> Request {
    // A form is encoded as a query is.
    let mut form = url.clone();
    form.query_pairs_mut().clear().extend_pairs(fields);
    let mut request = Request::new(Method::POST, url);
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    *request.body_mut() = form.query().map(|form| form.to_owned().into());
    request
}

fn basic(credential: &Credential) -> Option<HeaderValue> {
    let Credential::Password { user, password } = credential else { return None };
    secret("Basic", &BASE64_STANDARD.encode(format!("{user}:{password}")))
}

fn secret(scheme: &str, value: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("{scheme} {value}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}

#[cfg(test)]
mod tests {
    use super::Challenge;

    #[test]
    fn reads_challenges_as_registries_write_them() {
        let bearer = |service: Option<&str>| {
            let realm = "https://auth.example/token?a=b,c".parse().unwrap();
            Some(Challenge::Bearer { realm, service: service.map(str::to_owned) })
        };
        for (text, expected) in [
            (
                r#"Bearer realm="https://auth.example/token?a=b,c",service="hub",scope="a:pull,push""#,
                bearer(Some("hub")),
            ),
            (r#"bearer Service=hub, Realm="https://auth.example/token?a=b,c""#, bearer(Some("hub"))),
            (r#"Basic realm="Our registry", Bearer realm="https://auth.example/token?a=b,c""#, bearer(None)),
            (r#"BASIC realm="https://registry.example/""#, Some(Challenge::Basic)),
            ("Basic", Some(Challenge::Basic)),
            (r#"Bearer service="hub""#, None),
            ("Negotiate", None),
        ] {
            assert_eq!(Challenge::parse(text), expected, "{text}");
        }
    }
}
