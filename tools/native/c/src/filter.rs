//! What HDF5 calls. What the filter does to a chunk is in `packed::filter`.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use postmoore_compress::packed::Result;
use postmoore_compress::packed::filter::{Dataset, ID, options_in};
use postmoore_compress::packed::values::Dtype;

use crate::hdf5::{Hdf5, Id};
use crate::{for_c, guarded, items, postmoore_message, refused};

const REVERSE: c_uint = 0x100;
const SHUFFLE: c_int = 2;
const FLETCHER32: c_int = 3;
const MOST_NUMBERS: usize = 256;

/// HDF5's `H5Z_class2_t`.
#[repr(C)]
pub struct Class {
    version: c_int,
    id: c_int,
    can_encode: c_uint,
    can_decode: c_uint,
    name: *const c_char,
    can_apply: *const c_void,
    set_local: unsafe extern "C" fn(Id, Id, Id) -> c_int,
    filter: unsafe extern "C" fn(c_uint, usize, *const c_uint, usize, *mut usize, *mut *mut c_void) -> usize,
}

// SAFETY: it is never changed.
unsafe impl Sync for Class {}

static CLASS: Class = Class {
    version: 1,
    id: ID,
    can_encode: 1,
    can_decode: 1,
    name: c"postmoore".as_ptr(),
    can_apply: std::ptr::null(),
    set_local,
    filter,
};

#[unsafe(no_mangle)]
pub extern "C" fn H5PLget_plugin_type() -> c_int {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn H5PLget_plugin_info() -> &'static Class {
    &CLASS
}

fn succeeds(work: impl FnOnce() -> Result<()>) -> bool {
    guarded(work) == 0 || {
        Hdf5::calling().and_then(|hdf5| hdf5.complain(postmoore_message()));
        false
    }
}

fn answered<T>(answer: Option<T>) -> Result<T> {
    answer.map_or_else(|| refused("HDF5 does not describe the dataset"), Ok)
}

/// Adds the dataset's type, fill value and chunk shape to the user's numbers.
unsafe extern "C" fn set_local(list: Id, datatype: Id, _: Id) -> c_int {
    let is_set = succeeds(|| unsafe {
        let hdf5 = answered(Hdf5::calling())?;
        let (mut numbers, mut count, mut flags, mut is_shuffled) = ([0; MOST_NUMBERS], 0, 0, false);
        for index in 0..answered(hdf5.H5Pget_nfilters(list))? as c_uint {
            count = MOST_NUMBERS;
            let found = hdf5.H5Pget_filter2(
                list,
                index,
                &mut flags,
                &mut count,
                numbers.as_mut_ptr(),
                0,
                null_mut(),
                null_mut(),
            );
            match answered(found)? {
                ID => break,
                // NetCDF puts its shuffle first, and xarray asks for it unbidden.
                SHUFFLE if index == 0 => is_shuffled = true,
                FLETCHER32 => return refused("the filter must come before fletcher32, and has a checksum of its own"),
                _ => return refused("the filter must come before any other, as it needs the values themselves"),
            }
        }
        let dataset = describe(&hdf5, list, datatype, options_in(&numbers[..count.min(MOST_NUMBERS)]), is_shuffled)?;
        let numbers = dataset.numbers();
        // It is made mandatory, since HDF5 stores a chunk raw, in silence, where an optional filter fails.
        answered(hdf5.H5Pmodify_filter(list, ID, 0, numbers.len(), numbers.as_ptr())).map(drop)
    });
    if is_set { 0 } else { -1 }
}

unsafe fn describe(hdf5: &Hdf5, list: Id, datatype: Id, options: &[c_uint], is_shuffled: bool) -> Result<Dataset> {
    unsafe {
        let (bytes, order) = (answered(hdf5.H5Tget_size(datatype))?, hdf5.H5Tget_order(datatype));
        let kind = match hdf5.H5Tget_class(datatype) {
            Some(0) => ['u', 'i'][usize::from(hdf5.H5Tget_sign(datatype) == Some(1))],
            Some(1) => 'f',
            _ => '?',
        };
        let is_plain = |_: &Dtype| matches!(order, Some(0 | 1)) && hdf5.H5Tget_precision(datatype) == Some(8 * bytes);
        let Some(dtype) = Dtype::new(kind, bytes as usize).filter(is_plain) else {
            return refused("the filter takes integers and floats of up to 64 bits");
        };
        let (mut lengths, mut fill, mut status) = ([0; 32], [0; 8], 0);
        let axes = answered(hdf5.H5Pget_chunk(list, 32, lengths.as_mut_ptr()))? as usize;
        answered(hdf5.H5Pfill_value_defined(list, &mut status))?;
        if status == 2 {
            answered(hdf5.H5Pget_fill_value(list, datatype, fill.as_mut_ptr().cast()))?;
        }
        Dataset::new(options, dtype, order == Some(1), is_shuffled, fill, &lengths[..axes])
    }
}

pub unsafe extern "C" fn filter(
    flags: c_uint,
    count: usize,
    numbers: *const c_uint,
    size: usize,
    room: *mut usize,
    buffer: *mut *mut c_void,
) -> usize {
    let is_done = succeeds(|| unsafe {
        let (dataset, bytes) = (Dataset::of_numbers(items(numbers, count)?)?, items((*buffer).cast(), size)?);
        let result = if flags & REVERSE == 0 { dataset.pack(bytes) } else { dataset.unpack(bytes) }?;
        libc::free(buffer.replace(for_c(&result)?));
        *room = result.len();
        Ok(())
    });
    // SAFETY: HDF5 gives a valid pointer.
    if is_done { unsafe { *room } } else { 0 }
}
