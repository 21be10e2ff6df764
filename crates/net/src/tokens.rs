//! Users' tokens: JSON Web Tokens, signed with HS256, with the claims that Slurm's have.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use drover_model::{Code, Failure, Timestamp};
use ring::hmac;
use serde_json::{Value, json};

use crate::Authority;

const RECORD: &str = "token-key";
const KEY_BYTES: usize = 32;
const HEADER: &str = r#"{"alg":"HS256","typ":"JWT"}"#;
const MAX_TOKEN_BYTES: usize = 8 << 10;

pub struct TokenKey(hmac::Key);

impl Authority {
    /// It is read at each use, so that removing it withdraws every token at once. A missing one is made.
    pub fn token_key(&self) -> Result<TokenKey, Failure> {
        let failed = |cause: String| Code::Storage.because(format!("the key for tokens cannot be used: {cause}"));
        let _alone = self.alone();
        match self.records.get(RECORD).map_err(|error| failed(error.to_string()))? {
            Some(secret) if secret.len() >= KEY_BYTES => Ok(TokenKey::new(&secret)),
            Some(_) => Err(failed(format!("{RECORD} has under {KEY_BYTES} bytes; remove it, and one will be made"))),
            None => {
                let mut secret = [0; KEY_BYTES];
                getrandom::fill(&mut secret).map_err(|error| failed(error.to_string()))?;
                self.records.put(RECORD, &secret).map_err(|error| failed(error.to_string()))?;
                Ok(TokenKey::new(&secret))
            }
        }
    }
}

impl TokenKey {
    fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    pub fn issue(&self, user: &str, now: Timestamp, seconds: u32) -> String {
        self.sign(HEADER, &json!({"exp": now + i64::from(seconds), "iat": now, "sun": user}))
    }

    fn sign(&self, header: &str, claims: &Value) -> String {
        let signed = format!("{}.{}", BASE64.encode(header), BASE64.encode(claims.to_string()));
        format!("{signed}.{}", BASE64.encode(hmac::sign(&self.0, signed.as_bytes())))
    }

    /// The name of the token's user.
    pub fn verify(&self, token: &str, now: Timestamp) -> Result<String, Failure> {
        let refuse = |why: &str| Code::AccessDenied.because(format!("the token {why}; get one with `scontrol token`"));
        let claims = self.claims(token).ok_or_else(|| refuse("was not signed by this cluster"))?;
        let user = claims["sun"].as_str().or(claims["username"].as_str());
        match (user, claims["exp"].as_f64()) {
            (Some(_), Some(end)) if end <= now as f64 => Err(refuse("has expired")),
            _ if claims["nbf"].as_f64().is_some_and(|start| start > now as f64) => Err(refuse("is not valid yet")),
            (Some(user), Some(_)) => Ok(user.to_owned()),
            _ => Err(refuse("lacks the claim sun or exp")),
        }
    }

    /// Nothing is parsed before the signature has been checked.
    fn claims(&self, token: &str) -> Option<Value> {
        let (signed, signature) = token.rsplit_once('.').filter(|_| token.len() <= MAX_TOKEN_BYTES)?;
        hmac::verify(&self.0, signed.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
        let read = |part: &str| serde_json::from_slice::<Value>(&BASE64.decode(part).ok()?).ok();
        let (header, claims) = signed.split_once('.')?;
        read(claims).filter(|_| read(header).is_some_and(|header| header["alg"] == "HS256"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_current_token_of_this_key_names_a_user() {
        let key = TokenKey::new(&[1; KEY_BYTES]);
        let good = key.issue("ada", 100, 60);
        let (signed, signature) = good.rsplit_once('.').unwrap();
        let as_root = key.issue("root", 100, 60);
        let spliced = format!("{}.{signature}", as_root.rsplit_once('.').unwrap().0);
        for (why, token, now, expected) in [
            ("in its last second", good.clone(), 159, Some("ada")),
            ("expired", good.clone(), 160, None),
            ("another cluster's", TokenKey::new(&[2; KEY_BYTES]).issue("ada", 100, 60), 100, None),
            ("with other claims", spliced, 100, None),
            ("unsigned", format!("{signed}."), 100, None),
            ("of another algorithm", key.sign(r#"{"alg":"none"}"#, &json!({"exp": 200, "sun": "ada"})), 100, None),
            ("without an end", key.sign(HEADER, &json!({"sun": "ada"})), 100, None),
            ("too early", key.sign(HEADER, &json!({"exp": 200, "nbf": 150, "sun": "ada"})), 100, None),
            ("with the other claim", key.sign(HEADER, &json!({"exp": 200, "username": "ada"})), 100, Some("ada")),
            ("empty", String::new(), 100, None),
        ] {
            assert_eq!(key.verify(&token, now).ok().as_deref(), expected, "{why}");
        }
    }
}
