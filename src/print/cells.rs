//! The text of each item.

use super::Outline;
use super::float::{self, Width, align_right};
use crate::engine::plan::{Plan, Rules, text};
use crate::error::Result;
use crate::format::literal::{Tuple, repr_bytes, repr_codes};
use crate::format::{ByteOrder, DType, Kind, NAT, time_text};

/// `alone` says that the item is a whole 0-d array, which NumPy prints as a Python scalar.
pub(super) fn format(
    dtype: &DType,
    bytes: &[u8],
    count: usize,
    alone: bool,
    rules: &Rules,
) -> Result<Vec<String>> {
    let size = dtype.item_size();
    let items = || (0..count).map(|number| &bytes[number * size..][..size]);
    let widened = |kind, size| {
        Plan::new(dtype, &DType::native(kind, size), rules, &[])?.convert(bytes, count)
    };
    let raw = || {
        items()
            .map(|item| {
                format!(
                    "b'{}'",
                    item.iter().map(|byte| format!("\\x{byte:02X}")).collect::<String>()
                )
            })
            .collect()
    };
    let width = match (dtype.kind(), size) {
        (Kind::Float, 2) => Width::Half,
        (Kind::BFloat16 | Kind::Void, _) => Width::Brain,
        (Kind::Float, 4) | (Kind::Complex, 8) => Width::Single,
        _ => Width::Double,
    };
    Ok(match dtype.kind() {
        Kind::Bool => {
            let yes = if alone { "True" } else { " True" };
            bytes.iter().map(|&byte| if byte == 0 { "False" } else { yes }.to_owned()).collect()
        }
        Kind::Int => {
            align_right(widened(Kind::Int, 8)?.values::<i64>().iter().map(i64::to_string).collect())
        }
        Kind::UInt => align_right(
            widened(Kind::UInt, 8)?.values::<u64>().iter().map(u64::to_string).collect(),
        ),
        // Opaque bytes are floats if the caller has said so, and long doubles only if it is known which.
        Kind::Float | Kind::BFloat16 | Kind::Void => match widened(Kind::Float, 8) {
            Ok(floats) if alone => {
                floats.values().iter().map(|&value| float::alone(value, width)).collect()
            }
            Ok(floats) => float::column(floats.values(), width, false),
            Err(_) => raw(),
        },
        Kind::Complex => widened(Kind::Complex, 16)
            .map_or_else(|_| raw(), |pairs| complex(pairs.values(), width, alone)),
        Kind::Bytes => {
            items().map(|item| repr_bytes(text::trim_padding(item)).to_string()).collect()
        }
        Kind::Text => {
            let native = Plan::new(dtype, &dtype.with_byte_order(ByteOrder::NATIVE), rules, &[])?
                .convert(bytes, count)?;
            (0..count)
                .map(|number| {
                    repr_codes(text::code_points(&native[number * size..][..size])).to_string()
                })
                .collect()
        }
        Kind::DateTime(unit) => {
            let quote = if alone { "" } else { "'" };
            let date = |&ticks| format!("{quote}{}{quote}", time_text::date(ticks, unit));
            align_right(widened(Kind::Int, 8)?.values().iter().map(date).collect())
        }
        Kind::TimeDelta(unit) => {
            let span = |&ticks: &i64| match ticks {
                _ if alone => time_text::span(ticks, unit),
                NAT => "'NaT'".to_owned(),
                _ => ticks.to_string(),
            };
            align_right(widened(Kind::Int, 8)?.values().iter().map(span).collect())
        }
        Kind::Record | Kind::Object => {
            let mut rows = vec![Vec::new(); count];
            for field in dtype.fields() {
                let within = field.offset()..field.offset() + field.dtype().item_size();
                let column: Vec<u8> =
                    items().flat_map(|item| &item[within.clone()]).copied().collect();
                let alone = alone
                    && !matches!(field.dtype().kind(), Kind::DateTime(_) | Kind::TimeDelta(_));
                let cells = format(field.dtype(), &column, count, alone, rules)?;
                rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
            }
            rows.iter().map(|row| Tuple(row).to_string()).collect()
        }
        Kind::Subarray => {
            let (inner, shape) = dtype.base();
            let (outline, inner_size) = (Outline::new(&shape), inner.item_size());
            let shown = items().flat_map(|item| {
                outline.positions().flat_map(move |at| &item[at * inner_size..][..inner_size])
            });
            let cells = format(
                inner,
                &shown.copied().collect::<Vec<u8>>(),
                count * outline.shown(),
                false,
                rules,
            )?;
            (0..count)
                .map(|number| {
                    outline.arrange(&cells[number * outline.shown()..][..outline.shown()], false)
                })
                .collect()
        }
    })
}

fn complex(pairs: &[[f64; 2]], width: Width, alone: bool) -> Vec<String> {
    if alone {
        return pairs
            .iter()
            .map(|&[real, imaginary]| float::complex_alone(real, imaginary, width))
            .collect();
    }
    let part = |which: usize| {
        float::column(&pairs.iter().map(|pair| pair[which]).collect::<Vec<_>>(), width, which == 1)
    };
    let join = |(real, imaginary): (String, String)| {
        let digits = imaginary.trim_end();
        format!("{real}{digits}j{}", &imaginary[digits.len()..])
    };
    part(0).into_iter().zip(part(1)).map(join).collect()
}
