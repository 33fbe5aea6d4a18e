//! NetCDF-4: an HDF5 file in which some datasets are variables, and some only stand for dimensions.

use std::collections::HashMap;

use serde_json::Value;

use super::numbers::{Variable, default_fill};
use super::to_json;
use crate::Result;
use crate::formats::foreign::{Contents, Foreign};
use crate::formats::hdf5::{Attribute, Dataset, Datatype, Member, Node, Tree};
use crate::options::OpenOptions;

/// With these the library keeps its own books.
const HIDDEN_ATTRIBUTES: [&str; 8] = [
    "CLASS",
    "DIMENSION_LIST",
    "NAME",
    "REFERENCE_LIST",
    "_NCProperties",
    "_Netcdf4Coordinates",
    "_Netcdf4Dimid",
    "_nc3_strict",
];
const NO_VARIABLE: &str = "This is a netCDF dimension but not a netCDF variable";
/// This goes before the name of a variable if a dimension that is not its own has that name.
const NAME_CLASH: &str = "_nc4_non_coord_";

/// Whether the NetCDF library has left its mark on an HDF5 file.
pub fn has_written(tree: &Tree) -> bool {
    let Some(Member { node: Node::Object(root), .. }) = tree.members.first() else { return false };
    let attributes = tree.attributes("", root, &mut Contents::default());
    attributes.iter().any(|attribute| matches!(&*attribute.name, "_NCProperties" | "_nc3_strict"))
}

struct Found<'a> {
    /// The path in the HDF5 file.
    path: &'a str,
    attributes: Vec<Attribute>,
    dataset: Result<Dataset>,
}

impl Found<'_> {
    fn attribute(&self, name: &str) -> Option<&Value> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|one| &one.value)
    }

    /// The path of the dimension of each axis, or none if the file does not tell.
    fn dimensions(&self, by_number: &HashMap<i64, &str>) -> Vec<String> {
        let paths: Option<Vec<&str>> =
            if let Some(Value::Array(list)) = self.attribute("DIMENSION_LIST") {
                list.iter().map(|scales| scales[0].as_str()).collect()
            } else if let Some(Value::Array(numbers)) = self.attribute("_Netcdf4Coordinates") {
                numbers.iter().map(|number| by_number.get(&number.as_i64()?).copied()).collect()
            } else {
                self.is_dimension().then(|| vec![self.path])
            };
        paths.into_iter().flatten().map(str::to_owned).collect()
    }

    fn is_dimension(&self) -> bool {
        self.attribute("CLASS").is_some_and(|class| class == "DIMENSION_SCALE")
    }

    fn is_variable(&self) -> bool {
        !self
            .attribute("NAME")
            .and_then(Value::as_str)
            .is_some_and(|it| it.starts_with(NO_VARIABLE))
    }
}

pub fn read(tree: &Tree, options: &OpenOptions) -> Contents {
    let (mut contents, mut found) = (Contents::default(), Vec::new());
    for Member { path, node } in &tree.members {
        let name = variable_name(path);
        let Some(object) = tree.object(&name, node, &mut contents) else { continue };
        let attributes = tree.attributes(&name, object, &mut contents);
        if object.is_dataset() {
            found.push(Found { path, attributes, dataset: Dataset::open(&tree.file, object) });
        } else {
            contents.describe(path, to_json(visible(&attributes), Vec::new()));
        }
    }
    let scales = found.iter().filter(|one| one.is_dimension());
    let by_number: HashMap<i64, &str> = scales
        .filter_map(|one| Some((one.attribute("_Netcdf4Dimid")?.as_i64()?, one.path)))
        .collect();
    let variables = found.into_iter().filter(Found::is_variable);
    let variables: Vec<_> = variables.map(|one| (one.dimensions(&by_number), one)).collect();

    // An unlimited dimension is as long as the longest of its variables.
    let mut longest: HashMap<String, usize> = HashMap::new();
    for (dimensions, variable) in &variables {
        let shape = variable.dataset.iter().flat_map(|dataset| &dataset.shape);
        for (dimension, &len) in dimensions.iter().zip(shape) {
            let known = longest.entry(dimension.clone()).or_default();
            *known = len.max(*known);
        }
    }
    for (dimensions, Found { path, attributes, dataset }) in variables {
        let name = variable_name(path);
        let names =
            dimensions.iter().map(|path| path.rsplit('/').next().unwrap_or(path).to_owned());
        contents.describe(&name, to_json(visible(&attributes), names.collect()));
        let array = dataset.and_then(|dataset| {
            let mut shape = dataset.shape.clone();
            for ((len, dimension), &grows) in
                shape.iter_mut().zip(&dimensions).zip(&dataset.is_unlimited)
            {
                if grows {
                    *len = longest[dimension];
                }
            }
            array(tree, dataset, shape, &attributes, options)
        });
        contents.arrays.push((name, array));
    }
    contents
}

fn variable_name(path: &str) -> String {
    let (group, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    format!("{group}{}", name.strip_prefix(NAME_CLASH).unwrap_or(name))
}

fn visible(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| !HIDDEN_ATTRIBUTES.contains(&&*attribute.name))
}

fn array(
    tree: &Tree,
    mut dataset: Dataset,
    shape: Vec<usize>,
    attributes: &[Attribute],
    options: &OpenOptions,
) -> Result<Foreign> {
    let Datatype::Number(scalar) = *dataset.datatype else {
        dataset.grow(shape, Vec::new())?;
        return dataset.array(tree);
    };
    let variable = Variable { scalar, shape, attributes };
    let fill = variable.own_fill().unwrap_or(default_fill(scalar));
    dataset.grow(variable.shape.clone(), scalar.encode(fill))?;
    variable.array(move || dataset.stored(), options)
}
