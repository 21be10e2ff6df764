//! The file that tells commands of CliFilterPlugins.

use prost::Message;

use crate::CommandFilters;

impl CommandFilters {
    /// Its name in the cluster's `etc`. A cluster with no filter has no such file.
    pub const FILE: &str = "cli_filters.pb";
    pub const SCRIPT: &str = "cli_filter.lua";

    pub fn to_bytes(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, prost::DecodeError> {
        Self::decode(bytes)
    }
}
