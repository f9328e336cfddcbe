//! The agent and the skill. Each ends with a checksum, which tells a copy that the user edited
//! from one that another release wrote.

const SEAL: &str =
    "\n<!-- Written by `slicetree claude install`, which leaves an edited copy alone. Checksum ";

/// Each one's path below `.claude`, and its text.
pub(super) const ALL: [(&str, &str); 2] = [
    ("agents/slicetree-implementer.md", include_str!("implementer.md")),
    ("skills/slicetree/SKILL.md", include_str!("skill.md")),
];

pub(super) fn sealed(body: &str) -> String {
    // FNV-1a, which unlike the standard library's hasher is the same in every release.
    let mix = |sum: u32, byte: u8| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{body}{SEAL}{:08x}. -->\n", body.bytes().fold(0x811c_9dc5, mix))
}

/// Whether `text` is as some release wrote it, whatever git did to its line endings.
pub(super) fn is_untouched(text: &str) -> bool {
    let text = text.replace("\r\n", "\n");
    text.rsplit_once(SEAL).is_some_and(|(body, _)| sealed(body) == text)
}
