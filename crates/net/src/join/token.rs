//! A token as one line of text.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use drover_wire::join::Token;
use prost::Message;

use crate::NetError;

const PREFIX: &str = "drover1-";
pub const SECRET_BYTES: usize = 24;

pub fn print(token: &Token) -> String {
    format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(token.encode_to_vec()))
}

pub fn parse(text: &str) -> Result<Token, NetError> {
    let bytes = text.trim().strip_prefix(PREFIX).and_then(|text| URL_SAFE_NO_PAD.decode(text).ok());
    let token = bytes.and_then(|bytes| Token::decode(&bytes[..]).ok());
    token.filter(|token| !token.controllers.is_empty() && token.secret.len() >= SECRET_BYTES).ok_or(NetError::Token)
}
