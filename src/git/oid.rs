//! Object names, of either hash.

use std::fmt;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Oid(pub(super) gix_hash::ObjectId);

impl Oid {
    pub(super) fn parse(hex: &[u8]) -> Result<Self> {
        let id = gix_hash::ObjectId::from_hex(hex.trim());
        id.map(Self).map_err(|_| {
            Error::git("reading an object name", format!("{:?} is not one", hex.as_bstr()))
        })
    }

    pub fn short(self) -> String {
        self.0.to_hex_with_len(12).to_string()
    }

    /// The name that stands for "no object".
    pub fn null(self) -> Self {
        Self(self.0.kind().null())
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl From<Oid> for String {
    fn from(id: Oid) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Oid {
    type Error = Error;

    fn try_from(hex: String) -> Result<Self> {
        Self::parse(hex.as_bytes())
    }
}
