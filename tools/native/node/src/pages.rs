//! Memory that no one has touched, so that its pages land on the NUMA node of the thread that writes first.

use std::io;

const HUGE_PAGE: usize = 2 << 20;

pub struct Pages {
    start: *mut libc::c_void,
    bytes: usize,
}

impl Pages {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let bytes = bytes + HUGE_PAGE;
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping, at an address of the kernel's choice.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) };
        if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(Self { start, bytes }) }
    }

    /// Only a wish: without huge pages, the memory works all the same.
    pub fn prefer_huge(&self) {
        // SAFETY: the range is our own mapping.
        unsafe { libc::madvise(self.start, self.bytes, libc::MADV_HUGEPAGE) };
    }

    pub fn floats(&mut self) -> &mut [f64] {
        self.slice()
    }

    pub fn indices(&mut self) -> &mut [usize] {
        self.slice()
    }

    fn slice<T>(&mut self) -> &mut [T] {
        let skip = self.start.align_offset(HUGE_PAGE);
        // SAFETY: the range lies within the mapping, and zero bytes are a valid number.
        unsafe {
            std::slice::from_raw_parts_mut(self.start.add(skip).cast(), (self.bytes - HUGE_PAGE) / size_of::<T>())
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: no slice of it outlives `self`.
        unsafe { libc::munmap(self.start, self.bytes) };
    }
}
