//! Plans between records, whose fields match by name, and between subarrays.

use std::collections::HashMap;

use super::{Cast, CastFailure, FieldPath, Plan, Site, field_prefix};
use crate::error::{Result, error, list_names};
use crate::format::{DType, Field};
use crate::geometry::{Axis, Layout};
use crate::sys::{Buffer, Strided, StridedMut};

/// One field, or several that lie together and need no conversion.
struct Column {
    name: String,
    from: usize,
    to: usize,
    plan: Plan,
}

pub(super) fn fields(from: &DType, to: &DType, site: Site<'_>) -> Result<Plan> {
    let by_key: HashMap<&str, &Field> =
        from.fields().iter().flat_map(|field| field.keys().map(move |key| (key, field))).collect();
    let found = || list_names(from.fields().iter().map(Field::name));
    let mut columns: Vec<Column> = Vec::new();
    for wanted in to.fields() {
        let Some(field) = wanted.keys().find_map(|key| by_key.get(key)) else {
            let (outer, name) = (field_prefix(&site.names()), wanted.name());
            return Err(error!(DType, "{outer}no field {name:?}; the fields are {}", found()));
        };
        let name = if site.rules.writing { field.name() } else { wanted.name() };
        let path = FieldPath { name, outer: site.field };
        let plan = Plan::at(field.dtype(), wanted.dtype(), Site { field: Some(&path), ..site })?;
        let column =
            Column { name: name.to_owned(), from: field.offset(), to: wanted.offset(), plan };
        match columns.last_mut() {
            Some(last) if last.joins(&column) => last.plan.input_size += column.plan.input_size,
            _ => columns.push(column),
        }
    }
    if site.rules.writing
        && site.rules.cast != Cast::Lossy
        && from.fields().len() > to.fields().len()
    {
        return Err(site.refuse(
            from,
            to,
            "some fields would be lost; `.cast(Cast::Lossy)` drops them",
        ));
    }

    let (from_size, to_size) = (from.item_size(), to.item_size());
    let plan = Plan::identity(from_size);
    let filled: usize = columns.iter().map(|column| column.plan.output_size()).sum();
    if from_size == to_size
        && filled == to_size
        && matches!(&columns[..], [only] if only.plan.is_identity())
    {
        return Ok(plan);
    }
    Ok(plan.then(to_size, move |input, output, count| {
        if filled != to_size {
            output.fill(0);
        }
        let (mut gathered, mut converted) = (Buffer::default(), Buffer::default());
        let (mut count, mut outcome) = (count, Ok(()));
        for column in &columns {
            let (size, new_size) = (column.plan.input_size(), column.plan.output_size());
            let axes = vec![Axis { len: count, stride: from_size as i64 }];
            let mut items = Strided::new(input, Layout { offset: column.from as i64, axes }, size);
            if !column.plan.is_identity() {
                let gathered = gathered.reuse(count, size)?;
                StridedMut::contiguous(gathered, &[count], size, false).copy_from(&items);
                // Later columns may still have a failure in an earlier row.
                if let Err(failure) =
                    column.plan.run(gathered, converted.reuse(count, new_size)?, count)
                {
                    count = failure.item;
                    let error = failure.error.with_prefix(&field_prefix(&[&column.name]));
                    outcome = Err(CastFailure { error, ..failure });
                }
                items = Strided::contiguous(&converted, &[count], new_size, false);
            }
            StridedMut::column(output, count, to_size, column.to..column.to + new_size)
                .copy_from(&items);
        }
        outcome
    }))
}

impl Column {
    fn joins(&self, next: &Self) -> bool {
        let size = self.plan.input_size;
        let adjacent = (self.from + size, self.to + size) == (next.from, next.to);
        adjacent && self.plan.is_identity() && next.plan.is_identity()
    }
}

pub(super) fn subarray(from: &DType, to: &DType, site: Site<'_>) -> Result<Plan> {
    let ((from_item, shape), (to_item, wanted_shape)) = (from.base(), to.base());
    if shape != wanted_shape {
        return Err(site.refuse(
            from,
            to,
            "the shapes differ; a subarray is an array such as `[f32; 3]`",
        ));
    }
    let inner = Plan::at(from_item, to_item, site)?;
    let plan = Plan::identity(from.item_size());
    let repeats = shape.iter().fold(1usize, |repeats, &len| repeats.saturating_mul(len));
    if inner.is_identity() || repeats == 0 {
        return Ok(plan);
    }
    Ok(plan.then(to.item_size(), move |input, output, count| {
        let outcome = inner.run(input, output, count * repeats);
        outcome.map_err(|failure| CastFailure { item: failure.item / repeats, ..failure })
    }))
}
