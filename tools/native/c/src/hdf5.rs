//! The few functions of HDF5 that the filter needs, taken from whichever HDF5 is calling.
//!
//! h5py and netCDF4 each bring their own, and one process may hold both. So this library is linked to none.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::{transmute_copy, zeroed};

pub type Id = i64;

pub struct Hdf5(*mut c_void);

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[expect(non_snake_case)]
        #[allow(clippy::too_many_arguments)]
        pub unsafe fn $name(&self, $($argument: $type),*) -> Option<$result> {
            let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).ok()?;
            // SAFETY: the signature is that of HDF5 1.10 and later, and the caller vouches for the arguments.
            let result = unsafe { transmute_copy::<_, unsafe extern "C" fn($($type),*) -> $result>(&self.find(name)?)($($argument),*) };
            (result >= 0).then_some(result)
        }
    )*};
}

impl Hdf5 {
    /// The nearest module on the call stack that has HDF5's functions.
    pub fn calling() -> Option<Self> {
        let mut frames = [std::ptr::null_mut(); 32];
        // SAFETY: each call gets room for what it writes, and a module on the stack stays loaded.
        unsafe {
            let count = libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) as usize;
            let modules = frames[..count].iter().filter_map(|&frame| {
                let mut found: libc::Dl_info = zeroed();
                (libc::dladdr(frame, &mut found) != 0).then_some(found.dli_fname)
            });
            // A null name is the program itself.
            let handles =
                modules.chain([std::ptr::null()]).map(|name| libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD));
            handles
                .filter(|handle| !handle.is_null())
                .map(Self)
                .find(|module| module.find(c"H5Pmodify_filter").is_some())
        }
    }

    fn find(&self, name: &CStr) -> Option<*mut c_void> {
        // SAFETY: the handle is open.
        Some(unsafe { libc::dlsym(self.0, name.as_ptr()) }).filter(|address| !address.is_null())
    }

    functions! {
        H5Tget_class(datatype: Id) -> c_int;
        H5Tget_size(datatype: Id) -> isize;
        H5Tget_precision(datatype: Id) -> isize;
        H5Tget_sign(datatype: Id) -> c_int;
        H5Tget_order(datatype: Id) -> c_int;
        H5Pget_chunk(list: Id, most: c_int, lengths: *mut u64) -> c_int;
        H5Pfill_value_defined(list: Id, status: *mut c_int) -> c_int;
        H5Pget_fill_value(list: Id, datatype: Id, value: *mut c_void) -> c_int;
        H5Pget_nfilters(list: Id) -> c_int;
        H5Pget_filter2(list: Id, index: c_uint, flags: *mut c_uint, count: *mut usize, numbers: *mut c_uint, name_size: usize, name: *mut c_char, config: *mut c_uint) -> c_int;
        H5Pmodify_filter(list: Id, filter: c_int, flags: c_uint, count: usize, numbers: *const c_uint) -> c_int;
    }

    /// Puts a message on HDF5's stack of errors, where its tools and h5py show it.
    pub fn complain(&self, message: *const c_char) -> Option<()> {
        type Push =
            unsafe extern "C" fn(Id, *const c_char, *const c_char, c_uint, Id, Id, Id, *const c_char, ...) -> c_int;
        // SAFETY: these are HDF5's own identifiers, and the signature of its function.
        unsafe {
            let id = |name: &CStr| self.find(name).map(|address| *address.cast::<Id>());
            let (class, major, minor) = (id(c"H5E_ERR_CLS_g")?, id(c"H5E_PLINE_g")?, id(c"H5E_CALLBACK_g")?);
            let (push, name) = (transmute_copy::<_, Push>(&self.find(c"H5Epush2")?), c"postmoore".as_ptr());
            push(0, name, name, 0, class, major, minor, c"postmoore: %s".as_ptr(), message);
        }
        Some(())
    }
}

impl Drop for Hdf5 {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and not used again.
        unsafe { libc::dlclose(self.0) };
    }
}
