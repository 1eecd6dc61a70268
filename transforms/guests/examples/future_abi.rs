//! A module from an SDK with a later ABI.

#[cfg(target_arch = "wasm32")]
#[allow(unsafe_code)]
#[unsafe(link_section = "skewless")]
static _RECORD: [u8; 36] = *b"2\nidentity\nidentity(x: int) -> int\n\0";
