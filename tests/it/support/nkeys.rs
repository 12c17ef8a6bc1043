//! Throwaway NATS keys, and the tokens by which one vouches for another.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::json;

pub(crate) struct Key {
    pub(crate) public: String,
    pub(crate) seed: String,
    pair: KeyPair,
}

impl Key {
    pub(crate) fn new(kind: nkeys::KeyPairType) -> Self {
        let pair = KeyPair::new(kind);
        Self { public: pair.public_key(), seed: pair.seed().unwrap(), pair }
    }

    /// A JWT with no limits.
    pub(crate) fn vouch_for(&self, subject: &Self, kind: &str, has_jetstream: bool) -> String {
        let storage = if has_jetstream { -1 } else { 0 };
        let limits = json!({
            "subs": -1, "data": -1, "payload": -1, "conn": -1,
            "mem_storage": storage, "disk_storage": storage, "streams": storage, "consumer": storage,
        });
        let nats = json!({"type": kind, "version": 2, "limits": limits, "subs": -1, "data": -1, "payload": -1});
        let claims = json!({"iat": 1, "iss": self.public, "sub": subject.public, "nats": nats});
        let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(self.pair.sign(signed.as_bytes()).unwrap()))
    }
}
