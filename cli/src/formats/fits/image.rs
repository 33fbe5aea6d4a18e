//! A FITS image, with NaN for its blank pixels.

use std::sync::Arc;

use anyhow::ensure;

use super::header::Header;
use super::numbers::{Decoding, Scaling, decoded};
use crate::Result;
use crate::formats::foreign::Foreign;
use crate::formats::scalar::{Class, NO_ROOM_FOR_NAN, Number, Scalar};
use crate::options::OpenOptions;
use ndnpy::Window;

/// `open` gives the stored pixels.
pub fn array(
    header: &Header,
    from: Scalar,
    shape: &[usize],
    options: &OpenOptions,
    open: impl Fn() -> Result<Window> + Clone + Send + Sync + 'static,
) -> Result<Foreign> {
    // This also shows that the size of the shape does not overflow.
    let stored = Foreign::new(&from.dtype()?, shape, open.clone())?;
    if options.raw {
        return Ok(stored);
    }
    let len: usize = shape.iter().product();
    let scaling = Scaling::under(header, "BSCALE", "BZERO")?;
    let is_single = from.size <= 2 || from.is_single();
    let mut decoding = Decoding::new(from, scaling, is_single);
    let blank = header.integer("BLANK").or(header.integer("ZBLANK"));
    if let Some(blank) = blank.filter(|_| from.class != Class::Float) {
        let blank = Number::Integer(blank.into());
        let floats = Decoding::Floats { from, scaling, blank: Some(blank), is_single };
        decoding = match decoding {
            // A float does not hold every such integer, so they stay integers if none is blank.
            Decoding::Unchanged(_) | Decoding::FlipSign(_) if from.size == 8 => {
                options.limits.check(8 * len as u64)?;
                let pixels = open()?;
                if from.any(&pixels, |value| value == blank)? {
                    let is_rounded = |value| match value {
                        Number::Integer(stored) if value != blank => {
                            Number::Integer(stored + scaling.zero as i128).to_exact_f64().is_none()
                        }
                        _ => false,
                    };
                    ensure!(!from.any(&pixels, is_rounded)?, NO_ROOM_FOR_NAN);
                    floats
                } else {
                    decoding
                }
            }
            _ => floats,
        };
    }
    if matches!(decoding, Decoding::Unchanged(_)) {
        return Ok(stored);
    }
    let dtype = decoding.dtype()?;
    let sizes = [from.size, dtype.item_size()];
    Foreign::new(&dtype, shape, move || {
        let decode = move |stored: &[u8], out: &mut [u8]| {
            decoding.apply(stored, out);
            Ok(())
        };
        Ok(decoded(open()?, len, sizes, Arc::new(decode)))
    })
}
