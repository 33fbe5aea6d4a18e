//! Plans between records, whose fields match by name, and between subarrays.

use std::collections::HashMap;

use super::{Cast, CastFailure, Context, FieldPath, Plan, field_prefix};
use crate::error::{Hint, Result, error, list_names};
use crate::format::{DType, Field};
use crate::geometry::{Axis, Layout};
use crate::sys::{Buffer, Strided, StridedMut};

/// How to convert one field, or to copy several neighbours that need no conversion.
struct FieldPlan {
    name: String,
    from: usize,
    to: usize,
    plan: Plan,
}

pub(super) fn fields(from: &DType, to: &DType, context: Context<'_>) -> Result<Plan> {
    let by_key: HashMap<&str, &Field> =
        from.fields().iter().flat_map(|field| field.keys().map(move |key| (key, field))).collect();
    let found = || list_names(from.fields().iter().map(Field::name));
    let mut plans: Vec<FieldPlan> = Vec::new();
    for wanted in to.fields() {
        let Some(field) = wanted.keys().find_map(|key| by_key.get(key)) else {
            let (outer, name) = (field_prefix(&context.names()), wanted.name());
            return Err(error!(DType, "{outer}no field {name:?}; the fields are {}", found()));
        };
        let name = if context.rules.writing { field.name() } else { wanted.name() };
        let path = FieldPath { name, outer: context.field };
        let plan =
            Plan::at(field.dtype(), wanted.dtype(), Context { field: Some(&path), ..context })?;
        let next =
            FieldPlan { name: name.to_owned(), from: field.offset(), to: wanted.offset(), plan };
        match plans.last_mut() {
            Some(last) if last.joins(&next) => last.plan.input_size += next.plan.input_size,
            _ => plans.push(next),
        }
    }
    if context.rules.writing
        && context.rules.cast != Cast::Lossy
        && from.fields().len() > to.fields().len()
    {
        let error = context.mismatch(from, to, "some fields would be lost");
        return Err(error.with_hint(Hint::Cast(Cast::Lossy)));
    }

    let (from_size, to_size) = (from.item_size(), to.item_size());
    let plan = Plan::identity(from_size);
    let filled: usize = plans.iter().map(|field| field.plan.output_size()).sum();
    if from_size == to_size
        && filled == to_size
        && matches!(&plans[..], [only] if only.plan.is_identity())
    {
        return Ok(plan);
    }
    Ok(plan.then(to_size, move |input, output, count| {
        if filled != to_size {
            output.fill(0);
        }
        let (mut gathered, mut converted) = (Buffer::default(), Buffer::default());
        let (mut count, mut outcome) = (count, Ok(()));
        for field in &plans {
            let (size, new_size) = (field.plan.input_size(), field.plan.output_size());
            let axes = vec![Axis { len: count, stride: from_size as i64 }];
            let mut items = Strided::new(input, Layout { offset: field.from as i64, axes }, size);
            if !field.plan.is_identity() {
                let gathered = gathered.reuse(count, size)?;
                StridedMut::contiguous(gathered, &[count], size, false).copy_from(&items);
                // The rows before a failure go on, because a later field may fail in one of them,
                // and the first failure is the one to report.
                if let Err(failure) =
                    field.plan.run(gathered, converted.reuse(count, new_size)?, count)
                {
                    count = failure.item;
                    let error = failure.error.with_prefix(&field_prefix(&[&field.name]));
                    outcome = Err(CastFailure { error, ..failure });
                }
                items = Strided::contiguous(&converted, &[count], new_size, false);
            }
            StridedMut::column(output, count, to_size, field.to..field.to + new_size)
                .copy_from(&items);
        }
        outcome
    }))
}

impl FieldPlan {
    fn joins(&self, next: &Self) -> bool {
        let size = self.plan.input_size;
        let adjacent = (self.from + size, self.to + size) == (next.from, next.to);
        adjacent && self.plan.is_identity() && next.plan.is_identity()
    }
}

pub(super) fn subarray(from: &DType, to: &DType, context: Context<'_>) -> Result<Plan> {
    let ((from_item, shape), (to_item, wanted_shape)) = (from.base(), to.base());
    if shape != wanted_shape {
        return Err(context.mismatch(
            from,
            to,
            "the shapes differ; a subarray is an array such as `[f32; 3]`",
        ));
    }
    let inner = Plan::at(from_item, to_item, context)?;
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
