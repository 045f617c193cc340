//! The choice of instruction set, made once at run time.

use std::sync::LazyLock;

use pulp::Arch;

static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("EUCLASE_SIMD").as_deref() {
    Ok("scalar") => Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
    _ => Arch::new(),
});

/// The widest instruction set of this processor, unless `EUCLASE_SIMD` holds it to `avx2` or `scalar`.
#[inline]
pub fn arch() -> Arch {
    *ARCH
}

/// Runs `kernel` compiled for [`arch`]. Only what is inlined into it is, so mark the closure `#[inline(always)]`.
#[inline]
pub fn vectorized<T>(kernel: impl FnOnce() -> T) -> T {
    arch().dispatch(kernel)
}
