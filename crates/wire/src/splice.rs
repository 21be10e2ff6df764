//! Messages put together from parts that are already encoded, which spares a copy of each string in them.

use drover_model::Variables;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint, key_len};

use crate::agent::Launch;

const LAUNCH_IN_ORDER: u32 = 3;
const PAYLOAD_IN_LAUNCH: u32 = 5;
const VARIABLE_IN_LAUNCH: u32 = 6;

/// Begins a field that is a message of `size` bytes.
pub(crate) fn open(field: u32, size: usize, bytes: &mut Vec<u8>) {
    encode_key(field, WireType::LengthDelimited, bytes);
    encode_varint(size as u64, bytes);
}

pub(crate) fn nest(field: u32, message: &[u8], bytes: &mut Vec<u8>) {
    open(field, message.len(), bytes);
    bytes.extend_from_slice(message);
}

/// What `nest` adds.
pub(crate) fn nested_len(field: u32, size: usize) -> usize {
    key_len(field) + prost::length_delimiter_len(size) + size
}

impl Launch {
    /// The encoded `Order` of this launch with `variables` and `payload`.
    pub fn order_with(&self, variables: &Variables, payload: &[u8]) -> Vec<u8> {
        let entries: usize = variables.entries().map(|entry| nested_len(VARIABLE_IN_LAUNCH, entry.len())).sum();
        let size = self.encoded_len() + entries + nested_len(PAYLOAD_IN_LAUNCH, payload.len());
        let mut order = Vec::with_capacity(nested_len(LAUNCH_IN_ORDER, size));
        open(LAUNCH_IN_ORDER, size, &mut order);
        self.encode_raw(&mut order);
        variables.entries().for_each(|entry| nest(VARIABLE_IN_LAUNCH, entry.as_bytes(), &mut order));
        nest(PAYLOAD_IN_LAUNCH, payload, &mut order);
        order
    }
}

#[cfg(test)]
mod tests {
    use drover_model::Payload;

    use super::*;
    use crate::agent::{Order, order};

    #[test]
    fn a_launch_with_an_encoded_payload_reads_as_any_other() {
        for size in [0, 100, 100_000] {
            let payload = Payload { script: vec![b'#'; size], ..Payload::default() };
            let launch = Launch { boot_id: "boot".into(), append: true, ..Launch::default() };
            let mut variables = Variables::default();
            ["", "é"].iter().for_each(|value| variables.set("A", value));
            let order = Order::decode(&launch.order_with(&variables, &payload.encode_to_vec())[..]).unwrap();
            let launch = Launch { set_variables: vec!["A=".into(), "A=é".into()], ..launch };
            assert_eq!(order.body, Some(order::Body::Launch(Launch { payload: Some(payload), ..launch })));
        }
    }
}
