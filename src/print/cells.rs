//! The text of each item.

use super::PrintOptions;
use super::float::{self, Float, align_right};
use crate::engine::plan::{Column, Decoded, FloatType, Floats, Rules, text};
use crate::error::Result;
use crate::format::literal::{Tuple, repr_bytes, repr_codes};
use crate::format::{Kind, NAT, time_text};

/// `alone` says that the item is a whole 0-d array, which NumPy prints as a Python scalar.
pub(super) fn format(
    column: &Column<'_>,
    alone: bool,
    rules: &Rules,
    options: PrintOptions,
) -> Result<Vec<String>> {
    let decoded = match column.decode(rules) {
        // A long double of an unknown format is shown as its bytes.
        Err(_) if matches!(column.dtype.kind(), Kind::Float | Kind::Complex) => Decoded::Opaque,
        decoded => decoded?,
    };
    let precision = options.precision.map(usize::from);
    let each = |text: &dyn Fn(usize) -> String| (0..column.len).map(text).collect::<Vec<_>>();
    Ok(match decoded {
        Decoded::Bool => {
            let yes = if alone { "True" } else { " True" };
            each(&|n| if column.item(n) == [0] { "False" } else { yes }.to_owned())
        }
        Decoded::Int(ints) => align_right(each(&|n| ints.values::<i64>()[n].to_string())),
        Decoded::UInt(ints) => align_right(each(&|n| ints.values::<u64>()[n].to_string())),
        Decoded::Float(floats) if alone => exact_floats(column, &floats, rules)
            .into_iter()
            .map(|one| float::alone(one, precision))
            .collect(),
        Decoded::Float(floats) => {
            float::column(&exact_floats(column, &floats, rules), false, precision)
        }
        Decoded::Complex(parts) => complex(&exact_floats(column, &parts, rules), alone, precision),
        Decoded::Bytes => each(&|n| repr_bytes(text::trim_padding(column.item(n))).to_string()),
        Decoded::Opaque => each(&|n| {
            let hex: String = column.item(n).iter().map(|byte| format!("\\x{byte:02X}")).collect();
            format!("b'{hex}'")
        }),
        Decoded::Text(text) => {
            each(&|n| repr_codes(column.code_points(&text, n).iter().copied()).to_string())
        }
        Decoded::DateTime(ticks, unit) => {
            let quote = if alone { "" } else { "'" };
            let date = |n: usize| time_text::date(ticks.values()[n], unit);
            align_right(each(&|n| format!("{quote}{}{quote}", date(n))))
        }
        Decoded::TimeDelta(ticks, unit) => align_right(each(&|n| match ticks.values()[n] {
            ticks if alone => time_text::span(ticks, unit),
            NAT => "'NaT'".to_owned(),
            ticks => ticks.to_string(),
        })),
        Decoded::Record => records(column, alone, rules, options)?,
        Decoded::Subarray => subarrays(column, rules, options)?,
    })
}

fn exact_floats(column: &Column<'_>, floats: &Floats, rules: &Rules) -> Vec<Float> {
    if floats.stored_as == FloatType::Long {
        return (0..column.len)
            .flat_map(|n| column.long_doubles(n, rules))
            .map(Float::long)
            .collect();
    }
    floats.nearest.values().iter().map(|&value| Float::new(value, floats.stored_as)).collect()
}

/// `parts` has the real and the imaginary part of each number in turn.
fn complex(parts: &[Float], alone: bool, precision: Option<usize>) -> Vec<String> {
    let pairs = parts.as_chunks().0.iter().map(|&[real, imaginary]| (real, imaginary));
    if alone {
        return pairs
            .map(|(real, imaginary)| float::complex_alone(real, imaginary, precision))
            .collect();
    }
    let (real, imaginary): (Vec<Float>, Vec<Float>) = pairs.unzip();
    let join = |(real, imaginary): (String, String)| {
        // The `j` goes before the spaces that pad the imaginary part.
        let (digits, padding) = imaginary.split_at(imaginary.trim_end().len());
        format!("{real}{digits}j{padding}")
    };
    float::column(&real, false, precision)
        .into_iter()
        .zip(float::column(&imaginary, true, precision))
        .map(join)
        .collect()
}

fn records(
    column: &Column<'_>,
    alone: bool,
    rules: &Rules,
    options: PrintOptions,
) -> Result<Vec<String>> {
    let mut rows = vec![Vec::new(); column.len];
    for field in column.fields() {
        // Even in a lone record, NumPy prints time values as it does in an array.
        let is_time = matches!(field.dtype.kind(), Kind::DateTime(_) | Kind::TimeDelta(_));
        for (row, cell) in rows.iter_mut().zip(format(&field, alone && !is_time, rules, options)?) {
            row.push(cell);
        }
    }
    Ok(rows.iter().map(|row| Tuple(row).to_string()).collect())
}

/// The values shown of all the subarrays are formatted together, so that they have one width.
fn subarrays(column: &Column<'_>, rules: &Rules, options: PrintOptions) -> Result<Vec<String>> {
    let (inner, shape) = column.dtype.base();
    let outline = options.outline(&shape);
    let (size, shown) = (inner.item_size(), outline.shown());
    let mut bytes = Vec::new();
    for number in 0..column.len {
        for position in outline.positions() {
            bytes.extend_from_slice(&column.item(number)[position * size..][..size]);
        }
    }
    let cells = format(&Column::new(inner, bytes, column.len * shown), false, rules, options)?;
    Ok((0..column.len).map(|n| outline.arrange(&cells[n * shown..][..shown], false)).collect())
}
