//! Large arrays, in memory up to a limit and on disk past it.
//!
//! Either way the caller gets a slice, so one code path serves both. Mapping a file is `unsafe`, which this
//! crate forbids, so whoever wants to spill lends a [`Disk`].

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Zeroed, page-aligned bytes.
pub type Mapping = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// A place for arrays that do not fit in memory.
pub trait Disk: Sync {
    /// Maps a new scratch file, which disappears with the mapping or the process.
    fn map(&self, bytes: usize) -> std::io::Result<Mapping>;
}

/// An array could be placed neither in memory nor on disk.
#[derive(Debug, thiserror::Error)]
#[error("no room for a workspace of {bytes} bytes: {cause}")]
pub struct NoRoom {
    /// The size of the array.
    pub bytes: usize,
    /// What stood in the way.
    pub cause: String,
}

/// Hands out arrays, and counts those in memory against a limit.
pub struct Workspace<'a> {
    free: AtomicUsize,
    disk: Option<&'a dyn Disk>,
}

impl Default for Workspace<'_> {
    fn default() -> Self {
        Self::new(usize::MAX, None)
    }
}

impl<'a> Workspace<'a> {
    /// A workspace that keeps at most `limit` bytes in memory.
    pub fn new(limit: usize, disk: Option<&'a dyn Disk>) -> Self {
        Self { free: AtomicUsize::new(limit), disk }
    }

    /// An array of `len` zeros, aligned to a cache line.
    pub fn zeros(&self, len: usize) -> Result<Buffer<'_>, NoRoom> {
        let bytes = len.saturating_mul(size_of::<f64>());
        let no_room = |cause: String| NoRoom { bytes, cause };
        if self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes)).is_ok() {
            let lease = Lease(&self.free, bytes);
            let storage = Storage::memory(len).map_err(|error| no_room(error.to_string()))?;
            return Ok(Buffer { storage, _lease: Some(lease) });
        }
        let disk =
            self.disk.ok_or_else(|| no_room("it is past the memory limit, and there is no scratch disk".into()))?;
        let mapping = disk.map(bytes).map_err(|error| no_room(error.to_string()))?;
        Ok(Buffer { storage: Storage::Mapped(mapping), _lease: None })
    }
}

/// An array from a [`Workspace`].
pub struct Buffer<'a> {
    storage: Storage,
    _lease: Option<Lease<'a>>,
}

struct Lease<'a>(&'a AtomicUsize, usize);

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(self.1, Relaxed);
    }
}

enum Storage {
    Heap(Aligned),
    Mapped(Mapping),
}

impl Storage {
    /// From this many numbers on, huge pages save more in page faults than they cost.
    const HUGE: usize = 1 << 19;

    fn memory(len: usize) -> std::io::Result<Self> {
        if len < Self::HUGE {
            return Ok(Self::Heap(Aligned::zeros(len)));
        }
        let pages = memmap2::MmapMut::map_anon(len.saturating_mul(size_of::<f64>()))?;
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self::Mapped(Box::new(pages)))
    }
}

impl Deref for Buffer<'_> {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match &self.storage {
            Storage::Heap(numbers) => numbers,
            Storage::Mapped(bytes) => bytemuck::cast_slice(bytes),
        }
    }
}

impl DerefMut for Buffer<'_> {
    fn deref_mut(&mut self) -> &mut [f64] {
        match &mut self.storage {
            Storage::Heap(numbers) => numbers,
            Storage::Mapped(bytes) => bytemuck::cast_slice_mut(bytes),
        }
    }
}

/// Scratch space that starts on a cache line, so that no SIMD load straddles two.
#[derive(Default)]
pub struct Aligned {
    numbers: Vec<f64>,
    range: std::ops::Range<usize>,
}

impl Aligned {
    const LINE: usize = 64;

    /// `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let numbers = vec![0.0; len + Self::LINE / size_of::<f64>()];
        let start = numbers.as_ptr().addr().wrapping_neg() % Self::LINE / size_of::<f64>();
        Self { numbers, range: start..start + len }
    }

    /// The first `len` numbers, whatever they hold, growing if need be.
    pub fn take(&mut self, len: usize) -> &mut [f64] {
        if self.len() < len {
            *self = Self::zeros(len);
        }
        &mut self[..len]
    }
}

impl Deref for Aligned {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.numbers[self.range.clone()]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.numbers[self.range.clone()]
    }
}
