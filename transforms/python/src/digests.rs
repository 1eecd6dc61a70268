//! `hashlib` and `zlib`'s checksum.

use blake2::digest::Digest;

use crate::arena::{Buffer, arena, buffer};
use crate::export::{Bytes, apply, export};

macro_rules! digests {
    ($($name:ident = $algorithm:ty;)*) => {$(
        #[apply(export)]
        fn $name(data: Bytes) -> Bytes {
            arena().alloc_slice_copy(&<$algorithm>::digest(data))
        }
    )*};
}

digests! {
    md5 = md5::Md5;
    sha1 = sha1::Sha1;
    sha224 = sha2::Sha224;
    sha256 = sha2::Sha256;
    sha384 = sha2::Sha384;
    sha512 = sha2::Sha512;
}

macro_rules! blake2 {
    ($($name:ident = $core:ty;)*) => {$(
        #[apply(export)]
        fn $name(data: Bytes, size: i64) -> Bytes {
            use blake2::digest::block_api::{Buffer, UpdateCore, VariableOutputCore};
            let mut core = <$core>::new(size as usize).expect("the size has been checked");
            let (mut pending, mut digest) = (Buffer::<$core>::default(), Default::default());
            pending.digest_blocks(data, |blocks| core.update_blocks(blocks));
            core.finalize_variable_core(&mut pending, &mut digest);
            arena().alloc_slice_copy(&digest[..size as usize])
        }
    )*};
}

blake2! {
    blake2b = blake2::Blake2bVarCore;
    blake2s = blake2::Blake2sVarCore;
}

#[apply(export)]
fn crc32(data: Bytes, start: i64) -> i64 {
    let mut hasher = crc32fast::Hasher::new_with_initial(start as u32);
    hasher.update(data);
    hasher.finalize().into()
}

#[apply(export)]
fn bytes_hex(data: Bytes) -> Buffer {
    let mut hex = buffer(data.len() * 2);
    let digits = data.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.for_each(|digit| hex.push(b"0123456789abcdef"[usize::from(digit)].into()));
    hex
}
