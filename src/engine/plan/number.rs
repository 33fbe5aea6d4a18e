//! Plans between bools, integers, floats and complex numbers.

use std::fmt::Display;

use super::scalar::Real;
use super::{
    Assume, Cast, CastFailure, Context, LongDouble, Plan, Rules, bf16_from_f32, f16_from_f32,
};
use crate::error::{Hint, Result, error};
use crate::format::{ByteOrder, DType, Kind, Narrow};

/// A numeric dtype, as one or two real parts.
#[derive(Clone, Copy)]
struct Number {
    /// `None` for a long double. For a narrow type, this is a wider one that holds all its values.
    real: Option<Real>,
    narrow: Option<&'static Narrow>,
    parts: usize,
    part_size: usize,
    swapped: bool,
}

impl Number {
    fn of(dtype: &DType) -> Option<Self> {
        let parts = if dtype.kind() == Kind::Complex { 2 } else { 1 };
        let part_size = dtype.item_size() / parts;
        let by_size = |reals: [Real; 4]| reals.get(part_size.ilog2() as usize).copied();
        let real = match (dtype.kind(), part_size) {
            (Kind::Bool, _) => Some(Real::Bool),
            (Kind::Int, _) => by_size([Real::I8, Real::I16, Real::I32, Real::I64]),
            (Kind::UInt, _) => by_size([Real::U8, Real::U16, Real::U32, Real::U64]),
            (Kind::Float, 1) if dtype.narrow().is_some_and(Narrow::has_wide_range) => {
                Some(Real::BF16)
            }
            (Kind::Float, 1 | 2) => Some(Real::F16),
            (Kind::Float | Kind::Complex, 4) => Some(Real::F32),
            (Kind::Float | Kind::Complex, 8) => Some(Real::F64),
            (Kind::Float | Kind::Complex, _) => None,
            (Kind::BFloat16, _) => Some(Real::BF16),
            _ => return None,
        };
        Some(Self { real, narrow: dtype.narrow(), parts, part_size, swapped: dtype.is_swapped() })
    }
}

/// `None` unless both are numbers.
pub(super) fn plan(from: &DType, to: &DType, context: Context<'_>) -> Result<Option<Plan>> {
    // Naming bfloat16 on one side says what the opaque bytes on the other are.
    let is_bfloat16 = |dtype: &DType| dtype.kind() == Kind::BFloat16;
    let stated = context.stated.iter().any(|s| is_bfloat16(&s.dtype) && s.field == context.names());
    let bfloat16 = context.rules.bfloat16 || stated || is_bfloat16(from) || is_bfloat16(to);
    let rules = Rules { bfloat16, ..*context.rules };
    let Some(target) = Number::of(&rules.interpret(to)) else { return Ok(None) };
    let Some(source) = Number::of(&rules.interpret(from)) else {
        let (guess, likeliest) = match (from.kind(), from.item_size()) {
            (Kind::Void, 2) => ("it may be bfloat16", Assume::BFloat16),
            (Kind::Void, 1) => {
                ("it may be any 8-bit float or 4-bit integer of ml_dtypes", Assume::Float8E4M3Fn)
            }
            _ => return Ok(None),
        };
        return Err(context.mismatch(from, to, guess).with_hint(Hint::Assume(likeliest)));
    };
    let plan = Plan::identity(from.item_size());
    if (source.real, source.narrow, source.parts, source.part_size)
        == (target.real, target.narrow, target.parts, target.part_size)
    {
        return Ok(Some(plan.then_swap(source.part_size, source.swapped != target.swapped)));
    }
    if target.narrow.is_some() {
        return Err(context.mismatch(from, to, "nothing converts to ml_dtypes' one-byte types"));
    }
    let Some(wanted) = target.real else {
        return Err(context.mismatch(from, to, "nothing converts to a long double"));
    };
    let lossless =
        source.parts <= target.parts && source.real.is_some_and(|real| wanted.holds_all(real));
    if source.real.is_none() && !wanted.is_float() {
        return Err(context.mismatch(from, to, "a long double converts only to other floats"));
    }
    let cast = context.cast(from, to, if lossless { Cast::Lossless } else { Cast::Checked })?;
    let checked = (!lossless && cast != Cast::Lossy).then(|| Check { to: to.clone(), cast });

    let (mut plan, mut real) = match (source.real, source.narrow) {
        (Some(real), Some(narrow)) => (from_narrow(plan, narrow, real), real),
        (Some(real), None) => (plan.then_swap(source.part_size, source.swapped), real),
        (None, _) => {
            (from_long_double(plan, from, source, wanted, context, checked.clone())?, Real::F64)
        }
    };
    let mut parts = source.parts;
    if let Some((wide, widen)) = real.widening().filter(|_| real != wanted) {
        real = wide;
        plan = plan.then(wide.size(), move |input, output, _| {
            widen(input, output);
            Ok(())
        });
    }
    // As a bool, a complex number is true if either part is.
    if parts > target.parts && (wanted != Real::Bool || checked.is_some()) {
        plan = real_part(plan, real, checked.clone());
        parts = 1;
    }
    if real != wanted {
        let (kernels, are_floats) = (real.kernels(wanted), real.is_float() && wanted.is_float());
        let checked = checked.filter(|_| !wanted.holds_all(real));
        plan = plan.then(wanted.size() * parts, move |input, output, _| {
            (kernels.convert)(input, output);
            let Some(check) = &checked else { return Ok(()) };
            let may_round = are_floats && check.cast == Cast::Round;
            let find = if may_round { kernels.first_overflowed } else { kernels.first_changed };
            let Some((at, value)) = find(input, output) else { return Ok(()) };
            let is_rounded = are_floats
                && (kernels.first_overflowed)(input, output).is_none_or(|(first, _)| first != at);
            Err(check.failure(at / parts, "value", value, is_rounded))
        });
    }
    if parts != target.parts {
        plan = plan.then(to.item_size(), if parts == 1 { add_imaginary_part } else { either_part });
    }
    Ok(Some(plan.then_swap(target.part_size, target.swapped)))
}

/// How far the values on their way to a dtype may change.
#[derive(Clone)]
struct Check {
    to: DType,
    cast: Cast,
}

impl Check {
    /// `is_rounded` says that the value is a float which would only have been rounded.
    #[cold]
    fn failure(
        &self,
        item: usize,
        what: &str,
        value: impl Display,
        is_rounded: bool,
    ) -> CastFailure {
        let hint = Hint::Cast(if is_rounded { Cast::Round } else { Cast::Lossy });
        let error = error!(Value, "the {what} {value} does not fit {}", self.to).with_hint(hint);
        CastFailure { item, error }
    }
}

/// Looks each byte up in a table of its value as a `real`.
fn from_narrow(plan: Plan, narrow: &Narrow, real: Real) -> Plan {
    fn look_up<const N: usize>(plan: Plan, table: [[u8; N]; 256]) -> Plan {
        plan.then(N, move |input, output, _| {
            for (&from, to) in input.iter().zip(output.as_chunks_mut().0) {
                *to = table[usize::from(from)];
            }
            Ok(())
        })
    }
    let values: [f32; 256] = std::array::from_fn(|byte| narrow.value(byte as u8));
    match real {
        Real::F16 => look_up(plan, values.map(|value| f16_from_f32(value).to_ne_bytes())),
        Real::BF16 => look_up(plan, values.map(|value| bf16_from_f32(value).to_ne_bytes())),
        _ => look_up(plan, values.map(|value| (value as i8).to_ne_bytes())),
    }
}

fn from_long_double(
    plan: Plan,
    from: &DType,
    source: Number,
    wanted: Real,
    context: Context<'_>,
    checked: Option<Check>,
) -> Result<Plan> {
    let Some(decode) = LongDouble::decoder(source.part_size, context.rules.long_double) else {
        let why = "long doubles are x87 numbers on x86, and binary128 on Arm Linux";
        let error = context.mismatch(from, &DType::native(Kind::Float, 8), why);
        return Err(error.with_hint(Hint::Assume(Assume::X87)));
    };
    let Number { parts, part_size, .. } = source;
    let plan = plan.then_swap(part_size, from.byte_order() == Some(ByteOrder::Big));
    Ok(plan.then(8 * parts, move |input, output, _| {
        for (at, (from, to)) in
            input.chunks_exact(part_size).zip(output.as_chunks_mut().0).enumerate()
        {
            let Some(stored) = decode(from) else {
                let error =
                    error!(Value, "the bytes are no x87 long double, but may be from Arm Linux")
                        .with_hint(Hint::Assume(Assume::Binary128));
                return Err(CastFailure { item: at / parts, error });
            };
            let (nearest, exact) = stored.to_f64();
            if let Some(check) = &checked
                && !exact
                && (check.cast != Cast::Round || nearest.is_infinite())
            {
                let near = format_args!("{nearest:?}");
                return Err(check.failure(at / parts, "value near", near, nearest.is_finite()));
            }
            let value = if wanted == Real::F64 { nearest } else { stored.to_odd_f64() };
            *to = value.to_ne_bytes();
        }
        Ok(())
    }))
}

fn real_part(plan: Plan, real: Real, checked: Option<Check>) -> Plan {
    let size = real.size();
    plan.then(size, move |input, output, _| {
        for (item, (from, to)) in
            input.chunks_exact(2 * size).zip(output.chunks_exact_mut(size)).enumerate()
        {
            to.copy_from_slice(&from[..size]);
            let Some(check) = &checked else { continue };
            let imaginary = match real {
                Real::F32 => bytemuck::pod_read_unaligned::<f32>(&from[size..]).into(),
                _ => bytemuck::pod_read_unaligned::<f64>(&from[size..]),
            };
            if imaginary != 0.0 {
                return Err(check.failure(
                    item,
                    "imaginary part",
                    format_args!("{imaginary:?}"),
                    false,
                ));
            }
        }
        Ok(())
    })
}

fn add_imaginary_part(input: &[u8], output: &mut [u8], count: usize) -> Result<(), CastFailure> {
    let size = input.len().checked_div(count).unwrap_or(1);
    output.fill(0);
    for (from, to) in input.chunks_exact(size).zip(output.chunks_exact_mut(2 * size)) {
        to[..size].copy_from_slice(from);
    }
    Ok(())
}

fn either_part(input: &[u8], output: &mut [u8], _count: usize) -> Result<(), CastFailure> {
    for ([real, imaginary], to) in input.as_chunks().0.iter().zip(output) {
        *to = real | imaginary;
    }
    Ok(())
}
